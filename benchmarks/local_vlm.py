"""A Hugging Face vision-language model as a talking model. It needs torch, transformers and num2words.

attention-mnist model evaluate benchmarks/local_vlm.py:LocalModel mnist --limit 5
attention-mnist turing run exam.json --system benchmarks/local_vlm.py:LocalModel --limit 1
"""

from transformers import AutoModelForImageTextToText, AutoProcessor


class LocalModel:
    def __init__(self, name="HuggingFaceTB/SmolVLM-256M-Instruct"):
        self.processor = AutoProcessor.from_pretrained(name, do_image_splitting=False)
        self.model = AutoModelForImageTextToText.from_pretrained(name, dtype="float32")

    def __call__(self, picture, text):
        turn = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": text}]}
        prompt = self.processor.apply_chat_template([turn], add_generation_prompt=True)
        inputs = self.processor(text=prompt, images=[picture], return_tensors="pt")
        tokens = self.model.generate(**inputs, max_new_tokens=16, do_sample=False)
        return self.processor.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)

"""Every task, by the name that a batch's terms give it, with the class that implements `Task`."""

TASKS = {
    "clicks": "attention_mnist.core.clicking.task:ClickTask",
    "exam": "attention_mnist.turing.taking.task:ExamTask",
}

from attention_mnist.analysis import load
from support.exams import Taker
from support.readers import read_by_others


def test_other_libraries_read_the_answers_and_the_scenes_keep_the_licence_of_their_digits(study, tmp_path):
    Taker(study, study.open_batch("simulated", 1)).finish()
    default, _ = read_by_others(study.folder, tmp_path, "csv")
    assert default == "answers"
    assert load(study.folder).publication.sets["scenes"].licence == "CC BY-SA 3.0"

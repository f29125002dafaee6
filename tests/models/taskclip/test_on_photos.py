"""The default preset with real encoders, the bank and a store."""

import numpy as np
from affordex.pipelines.score import score
from affordex.pipelines.train import train

MEAN_AP = "select avg(ap50) from task_ap where run = '{}'"
SCORES = "select score from predictions where run = '{}' and task = 'serve wine' order by photo_id, box_id"


def test_it_beats_the_baseline_on_unseen_photos_and_knows_its_task_in_other_words(coco_tasks, rows, tmp_path):
    train("taskclip", name="mine", store=coco_tasks, folds=2, settings={"batch": 4})
    score(store=coco_tasks, model="clip")
    assert rows(coco_tasks, MEAN_AP.format("mine"))[0][0] > rows(coco_tasks, MEAN_AP.format("clip"))[0][0]

    (tmp_path / "words.csv").write_text("task,text\nserve wine,serve the guests some wine\n")
    score(store=coco_tasks, model="mine", run="reworded", wording=tmp_path / "words.csv")
    own, reworded = (np.array(rows(coco_tasks, SCORES.format(run))) for run in ("mine", "reworded"))
    assert own.std() > 0
    np.testing.assert_allclose(reworded, own, rtol=1e-3)

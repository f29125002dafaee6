"""COCO's 80 classes, by the ids that its labels and most detectors' results use."""

_UNUSED_IDS = {12, 26, 29, 30, 45, 66, 68, 69, 71, 83}
_NAMES = (
    "person, bicycle, car, motorcycle, airplane, bus, train, truck, boat, traffic light, fire hydrant, stop sign, "
    "parking meter, bench, bird, cat, dog, horse, sheep, cow, elephant, bear, zebra, giraffe, backpack, umbrella, "
    "handbag, tie, suitcase, frisbee, skis, snowboard, sports ball, kite, baseball bat, baseball glove, skateboard, "
    "surfboard, tennis racket, bottle, wine glass, cup, fork, knife, spoon, bowl, banana, apple, sandwich, orange, "
    "broccoli, carrot, hot dog, pizza, donut, cake, chair, couch, potted plant, bed, dining table, toilet, tv, "
    "laptop, mouse, remote, keyboard, cell phone, microwave, oven, toaster, sink, refrigerator, book, clock, vase, "
    "scissors, teddy bear, hair drier, toothbrush"
)

COCO_CLASSES: dict[int, str] = dict(
    zip((number for number in range(1, 91) if number not in _UNUSED_IDS), _NAMES.split(", "), strict=True)
)
COCO_IDS: dict[str, str] = {str(number): name for number, name in COCO_CLASSES.items()}
"""The same, by ids as text."""

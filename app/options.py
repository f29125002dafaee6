"""Options that several commands share."""

from typing import Annotated

from typer import Option

Store = Annotated[
    str | None,
    Option(
        "--store",
        metavar="FOLDER",
        help="The store, or s3://BUCKET/FOLDER. Default: AFFORDEX_STORE, else ./affordex-store.",
    ),
]
Dataset = Annotated[str, Option("--dataset", metavar="NAME", help="The dataset.")]
Model = Annotated[
    str | None,
    Option(
        "--model", metavar="NAME", help="clip, zero-shot or a model of yours. Default: zero-shot, with enrolled tools."
    ),
]
Tasks = Annotated[list[str] | None, Option("--task", metavar="TEXT", help="A task. May be repeated.")]
Where = Annotated[
    str | None,
    Option("--where", metavar="SQL", help="Only the photos whose metadata meets this, as in \"camera = 'Pixel 8'\"."),
]
Replace = Annotated[bool, Option("--replace", help="Take the name over from one with other settings.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace a file that is no earlier output of this kind.")]
Llm = Annotated[
    str | None, Option("--llm", metavar="MODEL", help="Ask this LLM about tasks that are new. Default: AFFORDEX_LLM.")
]
Depth = Annotated[
    bool, Option("--depth", help="The files are depth maps: one-channel PNG, TIFF or PGM, or .npy, in any unit.")
]
MinScore = Annotated[
    float | None,
    Option(
        "--min-score", metavar="P", help="Answer with the boxes from this score up, 0 to 1. Default: the model decides."
    ),
]
NearMisses = Annotated[bool, Option("--near-misses", help="Also list the best boxes that scored too low.")]

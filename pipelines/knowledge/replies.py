"""Gets an LLM's answers: from the store where they were paid for before, else several at a time."""

import logging
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import Any

import polars as pl
from filelock import FileLock

from ...domain.ids import fingerprint
from ...domain.times import now
from ...features.language.llm import Answer, Llm, Question
from ...features.runtime.cache import working_folder
from ...store.schemas import LLM_REPLIES
from ...store.tables import Store

log = logging.getLogger(__name__)


def answers(store: Store, llm: Llm, questions: Sequence[Question[Answer]]) -> list[Answer]:
    """One answer a question. Each good reply is committed as it arrives, so a failure loses none."""
    ids = [request_id(llm, question) for question in questions]
    replies = stored_replies(store, ids)
    if set(ids) - set(replies):
        # Another job on this machine may be asking the same, and then its replies serve this one too.
        with FileLock(working_folder("locks") / f"llm-{fingerprint(str(store.root), llm.model)}"):
            replies = stored_replies(store, ids)
            _ask(store, llm, {id_: asked for id_, asked in zip(ids, questions, strict=True) if id_ not in replies})
            replies = stored_replies(store, ids)
    return [question.answer(replies[id_]) for id_, question in zip(ids, questions, strict=True)]


def request_id(llm: Llm, question: Question[Any]) -> str:
    return fingerprint(llm.model, question.step, question.task, question.template)


def stored_replies(store: Store, ids: Sequence[str]) -> dict[str, str]:
    wanted = pl.col("request_id").is_in(pl.Series(ids, dtype=pl.String).implode())
    return dict(store.scan(LLM_REPLIES).filter(wanted).select("request_id", "reply").collect().iter_rows())


def _ask(store: Store, llm: Llm, questions: dict[str, Question[Any]]) -> None:
    for step, count in Counter(question.step for question in questions.values()).items():
        log.info("Asking %s for the %s of %d task%s.", llm.model, step, count, "" if count == 1 else "s")
    waiting, flying = iter(questions.values()), dict[Future[str], Question[Any]]()
    with ThreadPoolExecutor(llm.at_once) as pool:
        try:
            while flying := flying | {pool.submit(llm.ask, q): q for q in islice(waiting, llm.at_once - len(flying))}:
                done = {future: flying.pop(future) for future in wait(flying, return_when=FIRST_COMPLETED).done}
                _keep(store, llm, done)
                for future in done:
                    future.result()
        finally:
            # After a failure or Ctrl-C nothing more goes out, but what is under way is paid for.
            _keep(store, llm, flying)


def _keep(store: Store, llm: Llm, asked: dict[Future[str], Question[Any]]) -> None:
    rows = [
        (request_id(llm, question), llm.model, question.step, question.task, question.prompt, future.result(), now())
        for future, question in asked.items()
        if not future.exception()
    ]
    store.append(LLM_REPLIES, pl.DataFrame(rows, schema=LLM_REPLIES.schema, orient="row"))

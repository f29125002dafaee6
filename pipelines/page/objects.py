"""The objects that a search looked for: which of them it found, and the user's corrections of them."""

from collections.abc import Sequence

from ...domain.tasks import TaskEntry, task_name
from ...features.language.bank.names import family, index_of, named, spelling
from ...models.zero_shot.suitability import least_weight
from ...store.tables import Store
from ..retrieval.ranking import Answer
from ..tasks import set_task, show_task


def sought_objects(entry: TaskEntry) -> tuple[str, ...]:
    """Those that can be an answer, best first. The bank's faint ones only order the near misses."""
    least = least_weight(entry)
    return tuple(name for name, weight in zip(entry.objects, entry.weights, strict=True) if weight >= least)


def found_and_not(answer: Answer) -> tuple[list[str], list[str]]:
    """The sought objects that the listed answers show, and those that none of them shows.

    An answer that the bank cannot name, such as a taught tool, may be any of them. None is then said to be absent.
    """
    seen, sought = {match.object for match in answer.matches if not match.near_miss}, sought_objects(answer.entry)
    found = [name for name in sought if any(other and _is_a(other, name) for other in seen)]
    unsure = any(not other or (index_of(other) is None and other not in found) for other in seen)
    return found, [] if unsure else [name for name in sought if name not in found]


def correct(store: Store, task: str, add: Sequence[str], remove: Sequence[str]) -> TaskEntry:
    """Changes the sought objects. The faint ones are dropped, since any object of a user's entry can be an answer."""
    entry = show_task(task, store=store.root, llm="")
    faint = set(entry.objects).difference(sought_objects(entry), map(task_name, add)) if add or remove else ()
    return set_task(task, store=store.root, add=add, remove=[*remove, *faint])


def _is_a(seen: str, sought: str) -> bool:
    """A mug is a cup."""
    return spelling(seen) == spelling(sought) or any(index_of(seen) in family(name) for name in named(sought)[:1])

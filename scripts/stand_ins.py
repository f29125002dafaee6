"""How well each object can do each job, from its physical properties."""

import numpy as np
from bank_sources import Sources
from scipy.optimize import minimize
from scipy.special import expit

LISTED_SHARE = 0.6
"""How much of a stand-in's weight comes from its place among the job's examples. The rest is from its properties."""


def property_matrix(sources: Sources) -> np.ndarray:
    """Objects x (properties and sizes)."""
    own = [{*item["properties"].split(), item["size"]} for item in sources.objects.values()]
    return np.float32([[term in terms for term in (*sources.properties, *sources.sizes)] for terms in own])


def job_objects(sources: Sources) -> np.ndarray:
    """Jobs x objects, in bytes: 255 for the proper things, and less for a stand-in.

    A logistic regression learns from the jobs' example stand-ins how much it matters that an object has what a job
    needs, and is built like the other examples. It then rates every object that has some of what the job needs.
    """
    has, names = property_matrix(sources), list(sources.objects)
    centred = (has - has.mean(0)) / np.sqrt(has.std(0) + 0.05)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True)
    alike, terms = centred @ centred.T, [*sources.properties, *sources.sizes]
    common = np.array([item["common"] for item in sources.objects.values()])
    proper, listed, able = np.zeros((3, len(sources.jobs), len(names)))
    inputs = []
    for number, job in enumerate(sources.jobs.values()):
        proper[number, [names.index(name) for name in job["proper"]]] = 1
        listed[number, [names.index(name) for name in job["makeshift"]]] = np.linspace(1, 0.3, len(job["makeshift"]))
        needs, helps, hinders, sizes = (
            has[:, [terms.index(term) for term in job[field].split()]]
            for field in ("needs", "helps", "hinders", "sizes")
        )
        able[number] = needs.any(1) | needs.all(1) | (listed[number] > 0)
        examples = np.flatnonzero(proper[number] + listed[number])
        # Leave-one-out: an example does not count as built like itself.
        others = np.sort(alike[:, examples] * (np.arange(len(names))[:, None] != examples), axis=1)
        shares = [part.sum(1) / max(part.shape[1], 1) for part in (needs, helps, hinders)]
        inputs.append(
            np.column_stack(
                [
                    *shares,
                    needs.all(1),
                    sizes.any(1),
                    others.mean(1),
                    others[:, -2:].mean(1),
                    common,
                    np.ones(len(names)),
                ]
            )
        )
    flat, wanted = np.concatenate(inputs), (proper + listed > 0).ravel()

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = flat @ weights
        return (np.logaddexp(0, logits) - wanted * logits).sum(), (expit(logits) - wanted) @ flat

    weights = minimize(loss, np.zeros(flat.shape[1]), jac=True, method="L-BFGS-B").x
    print("Stand-ins:", weights.round(2).tolist())
    # How common an object is says whether a writer thought of it, and not whether it will do.
    flat[:, -2] = common.max()
    suits = able * np.sqrt(expit(flat @ weights)).reshape(listed.shape)
    rating = LISTED_SHARE * listed + (1 - LISTED_SHARE) * suits
    return np.where(proper, 255, np.round(254 * rating)).astype(np.uint8)

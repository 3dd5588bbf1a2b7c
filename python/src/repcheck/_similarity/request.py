"""The checked options of one call, and its answer for one measure or for several."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._inputs.dependence import Dependence, read_dependence, words_for_unasked_series
from .._inputs.samples import labels_of_tokens
from .._inputs.squares import words_for_bare
from .._measures.own_function import OwnFunction
from .._measures.protocol import Measure, all_pairs, pairs_between
from .._measures.table import ALWAYS, MEASURES, Row
from .._moments.evening import Evening
from .._moments.moments import Moments
from .._runtime.arrays import Indices
from .._runtime.dialect import listing, literal
from .._runtime.errors import InputError, InputTypeError, gathered_warnings, warn
from .._runtime.options import choice, flag, generator, interval_level, whole_number
from .._runtime.sharing import sharing
from .._runtime.threads import computation
from .._streaming.sources import Source, needs_all_rows
from .result import Similarity
from .scoring import Scoring
from .several import Similarities

OneMeasure = str | Callable[..., float]
Measures = OneMeasure | Sequence[OneMeasure] | Mapping[str, OneMeasure]


class _Chosen(NamedTuple):
    row: Row
    measure: Measure
    options: dict[str, Any]

    @property
    def is_own(self) -> bool:
        return isinstance(self.measure, OwnFunction)


class Request:
    """`sides` names the two sets, where they are models."""

    def __init__(
        self,
        options: Mapping[str, Any],
        measure: Any,
        permutations: int,
        groups: Any,
        clusters: Any,
        series: bool | None,
        interval: float | None,
        paired: bool,
        standardize: bool,
        drop_top: int,
        random_state: Any,
        sides: tuple[str, str] | None = None,
    ) -> None:
        self._is_several = (
            isinstance(measure, Collection)
            and not isinstance(measure, str)
            and getattr(measure, "ndim", 1) == 1
        )
        self._chosen = (
            _read_several(measure, options) if self._is_several else {"": _choose(measure, options)}
        )
        self.permutations = whole_number("permutations", permutations, minimum=0)
        self.groups, self.clusters, self.sides = groups, clusters, sides
        self.series = None if series is None else flag("series", series)
        self.interval = None if interval is None else self._checked_level(interval)
        self.paired, self.evening = flag("paired", paired), Evening.checked(standardize, drop_top)
        self._rng = generator(random_state)

    def run(self, read: Callable[[], tuple[Source, int | None]]) -> Any:
        """`read` gives the source and the split. A user's function keeps its BLAS threads."""
        has_own = any(chosen.is_own for chosen in self._chosen.values())
        scope: Any = gathered_warnings() if has_own else computation
        answers = scope(lambda: self._answers(*read()))()
        return Similarities(answers) if self._is_several else answers[""]

    def refusal_of_moments(self) -> Exception | None:
        rows = [(row, options) for row, _, options in self._chosen.values()]
        needs = {row.name: not row.streams for row, _ in rows} | {
            "Shuffling, for permutations or groups,": self.permutations or self.groups is not None,
            "Shuffling clusters": self.clusters is not None,
            "Standardising, or dropping components,": self.evening.chosen,
            "An interval": self.interval is not None,
        }
        for row, options in rows:
            what = f"Shuffling for the chance level of {row.name}, which has no closed form here,"
            needs[what] = row.has_chance and not row.holds(row.closed_chance, options)
        return next((needs_all_rows(what) for what, needed in needs.items() if needed), None)

    def _answers(self, source: Source, split: int | None) -> dict[str, Similarity]:
        """Compare the first `split` matrices with the rest or, for None, all with all."""
        for chosen in self._chosen.values():
            chosen.row.require_accepted(source)
        pairs, owners = self._pairs(len(source), split), list[Any]()
        if isinstance(source, Moments):
            if (refusal := self.refusal_of_moments()) is not None:
                raise refusal
            dependence = Dependence(source.n_rows)
        else:
            groups, clusters = labels_of_tokens(source, self.groups, self.clusters)
            source = self.evening.applied(source)
            dependence = read_dependence(source, pairs, groups, clusters, self.series)
            owners = list(source) if len(self._chosen) > 1 else []
        answer = partial(self._answer, source, split, pairs, dependence)
        answers, raised_by = {}, defaultdict(list)
        with sharing(owners):
            for label, chosen in self._chosen.items():
                with gathered_warnings(discard=True) as raised, _naming(label):
                    answers[label] = (answer if chosen.is_own else computation(answer))(chosen)
                for warning in raised:
                    raised_by[warning].append(label)
        for (message, category), labels in raised_by.items():
            warn(f"{listing(labels)}: " * (len(labels) < len(answers)) + message, category)
        return answers

    def _answer(
        self,
        source: Source,
        split: int | None,
        pairs: Indices,
        dependence: Dependence,
        chosen: _Chosen,
    ) -> Similarity:
        row, measure, options = chosen
        source = measure.with_confounds(source)
        if split is None and not row.is_symmetric(options):
            pairs = all_pairs(len(source), symmetric=False)
        weighing = next((one for one in self._chosen.values() if one.row.weighs_variance), None)
        # Each measure gets the numbers that it would get alone.
        scoring = Scoring(
            row, measure, source, split, pairs, dependence,
            self.permutations, self.interval, self.series, chosen is weighing, deepcopy(self._rng),
        )  # fmt: skip
        fields = scoring.cells()
        symmetric = scoring.row.is_symmetric(options)
        return Similarity(
            measure=row.name,
            options=options | self.evening.chosen,
            n_samples=source.n_rows,
            row_labels=list(source.labels[:split]),
            column_labels=list(source.labels[split:]),
            one_set=split is None,
            symmetric=split is None and symmetric,
            directed=not (symmetric or chosen.is_own),
            bounded=row.bounded,
            lower_is_alike=scoring.row.lower_is_alike,
            has_chance=row.has_chance,
            permutations=self.permutations,
            interval=self.interval,
            grouped=self.groups is not None,
            series=scoring.dependence.series,
            dependence=scoring.dependence.words(),
            input_notes=self._notes(source, pairs, dependence),
            paired=self.paired,
            sides=None if split is None else self.sides,
            **fields,
        )

    def _notes(self, source: Source, pairs: Indices, dependence: Dependence) -> tuple[str, ...]:
        if isinstance(source, Moments):
            return ()
        notes = words_for_bare([*source, *source.confounds])
        is_free = not (dependence.series or dependence.is_grouped or source.confounds)
        if self.series is None and is_free:
            notes += words_for_unasked_series(source, pairs)
        return notes

    def _pairs(self, count: int, split: int | None) -> Indices:
        if self.paired and count != 2 * (split or 0):
            first, second = self.sides or ("mats", "other")
            found = (
                f"{first} has {split} and {second} {count - split}"
                if split
                else f"{second} is missing"
            )
            raise InputError(f"paired needs two sets of as many matrices, but {found}.")
        if split is None:
            return all_pairs(count)
        if self.paired:
            return np.arange(count).reshape(2, -1).T
        return pairs_between(count, split)

    def _checked_level(self, interval: object) -> float:
        level = interval_level(interval)
        for row, _, options in self._chosen.values():
            if not row.holds(row.interval, options):
                raise InputError(
                    f"There is no interval for {row.name} with these options: simulation has not "
                    f"shown that it holds its level. There is one for {_with_intervals()}."
                )
        return level


@contextmanager
def _naming(label: str) -> Iterator[None]:
    """A refusal says which of several measures it comes from."""
    try:
        yield
    except InputError as error:
        if label:
            error.args = (f"{label}: {error}",)
        raise


def _with_intervals() -> str:
    return listing(
        f"{row.name}({', '.join(f'{k} = {literal(v[0])}' for k, v in row.interval.items())})"
        for row in MEASURES.values()
        if row.interval is not None
    )


def read_measure(measure: Any, options: Mapping[str, Any]) -> Row:
    if not callable(measure):
        return MEASURES[choice("measure", measure, MEASURES)]
    name = getattr(measure, "__name__", "<lambda>").replace("<lambda>", "your function")
    if name in MEASURES and measure is MEASURES[name].function:
        return MEASURES[name]
    own, traits = OwnFunction(measure, dict(options)), frozenset[str]()
    accepts = frozenset({"rows", "dissimilarities"})
    return Row(
        name,
        lambda: own,
        "",
        traits,
        accepts,
        bounded=False,
        directed=ALWAYS,
        weighs_variance=False,
    )


def _choose(measure: Any, options: Mapping[str, Any]) -> _Chosen:
    row = read_measure(measure, options)
    is_own = row is not MEASURES.get(row.name)
    chosen = row.with_options(**({} if is_own else options))
    return _Chosen(row, chosen, chosen.shown(dict(options)))


def labelled(measures: Sequence[Any], labels: Sequence[str]) -> dict[str, Any]:
    """A measure with an empty label goes by its name."""
    if not len(measures):
        raise InputError("measure is empty. Name at least one.")
    found: dict[str, Any] = {}
    for measure, label in zip(measures, labels, strict=True):
        if (label := label or read_measure(measure, {}).name) in found:
            raise InputError(f"Two of the measures go by {literal(label)}. Give each a label.")
        found[label] = measure
    return found


def _read_several(measures: Any, options: Mapping[str, Any]) -> dict[str, _Chosen]:
    is_labelled = isinstance(measures, Mapping)
    labels = list(map(str, measures)) if is_labelled else [""] * len(measures)
    measures, chosen = list(measures.values() if is_labelled else measures), {}
    for label, measure in labelled(measures, labels).items():
        known = read_measure(measure, {}).defaults
        with _naming(label):
            chosen[label] = _choose(measure, {k: v for k, v in options.items() if k in known})
    if unused := [k for k in options if not any(k in one.options for one in chosen.values())]:
        raise InputTypeError(f"None of the measures has the option {listing(unused)}.")
    return chosen

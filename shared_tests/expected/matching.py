"""Cases for match_rows(). Values from pandas' own indexing."""

from case_list import decode, write_topic

FIRST = {"fixture": "USArrests.csv", "columns": ["Murder"], "row_names": True, "rows": [5, 1, 3, 9]}
SECOND = FIRST | {"columns": ["Assault"], "rows": [9, 8, 3, 5, 0]}
KEYED = {"fixture": "LifeCycleSavings.csv", "row_names": True, "columns": ["dpi", "sr"]}
ARRESTS = {"fixture": "USArrests.csv", "row_names": True}


def case(name, mats, by=None, **outcome):
    driver = {"function": "matched_values", "covers": ["match_rows"]}
    return {
        "name": f"match_rows: {name}",
        **driver,
        "arguments": {"mats": mats, "by": by},
        **outcome,
    }


def cases():
    first, second = decode(FIRST), decode(SECOND)
    shared = [state for state in first.index if state in second.index]
    yield case(
        "by row labels",
        [FIRST, SECOND],
        expected={"first": first.loc[shared].to_numpy(), "second": second.loc[shared].to_numpy()},
        warning="Kept 3 row.*1 of matrix . that not all have; 2 of matrix",
    )
    savings = decode(KEYED)[["sr"]].to_numpy()[[4, 2, 7]]
    yield case(
        "by a column",
        [KEYED | {"rows": [4, 2, 7]}, KEYED | {"rows": [7, 4, 2]}],
        "dpi",
        expected={"first": savings, "second": savings},
    )
    yield case(
        "missing values, by position",
        [{"matrix": [[1, None], [2, 3], [4, 5]]}, {"matrix": [[6], [7], [None]]}],
        expected={"first": [[2, 3]], "second": [[7]]},
        warning="2 with a missing or infinite value in matrix . and matrix",
    )
    yield case("a repeated key", [ARRESTS] * 2, "UrbanPop", error='row has the key "48"')
    yield case("no such column", [ARRESTS] * 2, "id", error="must have one column of that name")


write_topic("matching", list(cases()), python_only={"Dissimilarity": "R has dist objects."})

import repcheck


def matched_values(mats, by):
    return dict(zip(["first", "second"], repcheck.match_rows(mats, by), strict=True))

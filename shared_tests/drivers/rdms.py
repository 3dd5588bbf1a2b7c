import repcheck


def of_condensed(measure, condensed, confounds, options):
    if confounds:
        options["partial"] = list(map(repcheck.Dissimilarity, confounds))
    mats = list(map(repcheck.Dissimilarity, condensed))
    return {"scores": getattr(repcheck, measure)(mats, **options)}

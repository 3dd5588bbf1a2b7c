import repcheck


def listed_measures(names):
    table = repcheck.list_measures().set_index("measure").loc[names]
    return {name: table[name].tolist() for name in ["rotation", "invertible_map", "alike"]}

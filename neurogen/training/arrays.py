"""The names of columns that come as arrays: a DataFrame's or a Series' own, or else numbered."""


def input_names(X: object, count: int) -> list[str]:
    return list(map(str, getattr(X, "columns", [f"x{i}" for i in range(count)])))


def target_names(y: object, count: int) -> list[str]:
    usual = [getattr(y, "name", None) or "y"] if count == 1 else [f"y{i}" for i in range(count)]
    return list(map(str, getattr(y, "columns", usual)))

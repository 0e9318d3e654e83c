def lost(old, new, path=""):
    """The places where JSON of an old release says something that `new` does not. It may say more."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [place for key in old for place in lost(old[key], new.get(key, "nothing"), f"{path}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        pairs = enumerate(zip(old, new, strict=True))
        return [place for index, pair in pairs for place in lost(*pair, f"{path}[{index}]")]
    return [] if old == new else [f"{path}: {str(old)[:80]} is now {str(new)[:80]}"]

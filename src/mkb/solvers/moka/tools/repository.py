"""Lists the files on a kernel's include path, and draws them as a tree for a prompt."""

from collections.abc import Mapping

from mkb.compiler.runtime import KERNEL_HEADER

Files = Mapping[str, str]


def framework_files() -> Files:
    """Returns the headers that a kernel is written against, by their names in an #include."""
    return {"mkb/kernel.hpp": KERNEL_HEADER.read_text()}


def render_tree(roots: Mapping[str, Files]) -> str:
    """Returns an indented tree of folders and files, with each file's number of lines."""
    lines: list[str] = []
    shown: set[tuple[str, ...]] = set()
    for root, files in roots.items():
        for name in sorted(files, key=lambda name: name.split("/")):
            *folders, leaf = root, *name.split("/")
            for depth, folder in enumerate(folders):
                if (path := tuple(folders[: depth + 1])) not in shown:
                    shown.add(path)
                    lines.append(f"{'  ' * depth}{folder}/")
            lines.append(f"{'  ' * len(folders)}{leaf} ({len(files[name].splitlines())} lines)")
    return "\n".join(lines)

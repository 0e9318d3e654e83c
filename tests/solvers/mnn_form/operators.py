"""A Relu written for MNN, as a model would answer with it."""

from tests.support import DATA

HEADER = (DATA / "mnn_relu" / "CPUFloorAtZero.hpp").read_text()
SOURCE = (DATA / "mnn_relu" / "CPUFloorAtZero.cpp").read_text()
FILES = {"CPUFloorAtZero.cpp": SOURCE, "CPUFloorAtZero.hpp": HEADER}


def block(text, info="cpp"):
    return f"```{info}\n{text}```\n"


def answer(source=SOURCE, header=HEADER):
    return (f"CPUFloorAtZero.hpp\n{block(header)}\n" if header else "") + f"CPUFloorAtZero.cpp\n{block(source)}"

import numba
import numpy


@numba.njit
def total(values):
    result = 0
    for value in values:
        result += value * 3
    return result


with open("out/total", "w") as file:
    print(total(numpy.arange(100)), file=file)

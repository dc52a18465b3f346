#!/usr/bin/env python3
"""Writes the files beside it with NumPy, for `../src/npy.rs`."""

import os

import numpy as np

os.chdir(os.path.dirname(os.path.abspath(__file__)))

for code in "u1 u2 u4 u8 i1 i2 i4 i8".split():
    limits = np.iinfo(code)
    np.save(code, np.array([limits.min, 1, limits.max], code))
for code in "f2 f4 f8".split():
    np.save(code, np.array([-1.5, 0.25, np.inf], code))
for code in "c8 c16".split():
    np.save(code, np.array([1 + 2j, -3.5j], code))
np.save("b1", np.array([True, False, True]))
np.save("bytes_as_bool", np.array([2, 0, 255], "u1").view(bool))

cube = np.arange(24, dtype="i4").reshape(2, 3, 4)
np.save("cube", cube)
np.save("cube_fortran", np.asfortranarray(cube))
np.save("cube_big", cube.astype(">i4"))
np.save("cube_big_fortran", np.asfortranarray(cube.astype(">i4")))
for major in 2, 3:
    with open(f"cube_v{major}.npy", "wb") as file:
        np.lib.format.write_array(file, cube, (major, 0))
with open("cube_then_more.npy", "wb") as file:
    np.save(file, cube)
    np.save(file, np.zeros(1))
np.save("complex_big_fortran", np.array([[1 + 2j, 5 + 6j], [3 + 4j, 7 + 8j]], ">c8").T)
np.save("empty", np.zeros((3, 0), "f4"))
np.save("scalar", 2.5)

np.savez("archive", cube=cube)
cube.dump("pickle.pkl")
np.save("objects", np.array([{}, None]))
np.save("records", np.zeros(2, [("shape", "f4"), ("descr", "i4")]))
np.save("strings", np.array(["ab", "c"]))
np.save("dates", np.array(["2020-01-01"], "M8[D]"))

"""Prints the benchmark tables as Markdown. Name some parts to run only those."""

import os
import platform
import sys

# Most laptops have AVX2 and no AVX-512, so both sides are held to that.
if platform.machine() in ("x86_64", "AMD64"):
    os.environ["OPENBLAS_CORETYPE"] = "Haswell"
    os.environ["NPY_DISABLE_CPU_FEATURES"] = (
        "X86_V4 AVX512_ICL AVX512_SPR AVX512F AVX512CD AVX512_SKX AVX512_CLX AVX512_CNL"
    )


def main(chosen):
    import interfaces
    import subjects

    parts = [part for module in subjects.modules() for part in module.PARTS]
    parts.append(interfaces.everything)
    by_name = {part.__name__: part for part in parts}
    if set(chosen) - set(by_name):
        sys.exit(f"Choose from: {', '.join(by_name)}")
    for name in chosen or by_name:
        by_name[name]()


if __name__ == "__main__":
    main(sys.argv[1:])

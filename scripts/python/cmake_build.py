"""Lets setuptools build the native module with CMake. pyproject.toml refers to the names here."""

import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from setuptools import Extension
from setuptools.command.build_ext import build_ext

try:
    from setuptools.command.bdist_wheel import bdist_wheel
except ImportError:  # before setuptools 70.1
    from wheel.bdist_wheel import bdist_wheel

ROOT = Path(__file__).resolve().parents[2]
VERSION = re.findall(r"project\(dumpdiff VERSION ([\d.]+)", (ROOT / "CMakeLists.txt").read_text())[0]
NEEDS = "docs/install.md lists the packages that dumpdiff is built with"


def cmake_options() -> list[str]:
    options = ["-DDUMPDIFF_PYTHON=ON", "-DCMAKE_UNITY_BUILD=ON", f"-DPython_EXECUTABLE={sys.executable}"]
    if importlib.util.find_spec("pybind11") is not None:  # else CMake looks for the system's
        import pybind11
        options.append(f"-Dpybind11_DIR={pybind11.get_cmake_dir()}")
    return options + shlex.split(os.environ.get("CMAKE_ARGS", ""))


class NativeWheel(bdist_wheel):
    """Declares the native module, which pyproject.toml cannot do before setuptools 74."""

    def finalize_options(self) -> None:
        self.distribution.ext_modules = [Extension("dumpdiff._native", sources=[])]
        super().finalize_options()


class BuildWithCMake(build_ext):
    def build_extension(self, extension: Extension) -> None:
        if shutil.which("cmake") is None:
            raise SystemExit(f"cmake was not found; {NEEDS}")
        jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(min(len(os.sched_getaffinity(0)), 16))
        # A fresh folder each time: CMake's cache would remember the paths of pip's last build environment.
        with tempfile.TemporaryDirectory(prefix="build-pip-", dir=ROOT) as folder:
            if subprocess.run(["cmake", "-S", str(ROOT), "-B", folder, *cmake_options()]).returncode != 0:
                raise SystemExit(f"CMake could not configure the build; {NEEDS}")
            subprocess.run(["cmake", "--build", folder, "--target", "dumpdiff_python", "--parallel", jobs], check=True)
            (module,) = Path(folder, "python", "dumpdiff").glob("_native*.so")
            target = Path(self.get_ext_fullpath(extension.name))
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(module, target)

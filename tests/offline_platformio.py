"""Run PlatformIO with no network, on stand-in platforms over Debian's AVR tools.

This exercises PlatformIO's own configuration parser, library finder and test runner, but not
its official platforms.
"""

import json
import os
import shutil
import subprocess
import sys

from platformio.dependencies import get_core_dependencies

ARDUINO = "/usr/share/arduino/hardware/arduino/avr"
NATIVE_BUILDER = """
env = DefaultEnvironment(tools=[])
for tool in ("gcc", "g++"):
    env.Tool(tool)
Default(env.BuildProgram())
"""
AVR_BUILDER = """
env = DefaultEnvironment()
env.Replace(CC="avr-gcc", CXX="avr-g++", AR="avr-gcc-ar", RANLIB="avr-gcc-ranlib")
env.Replace(PROGNAME="firmware", PROGSUFFIX=".elf", SIZETOOL="avr-size")
firmware = env.BuildProgram()
Default(firmware)
env.AddPlatformTarget("upload", firmware, "cp $SOURCE $UPLOAD_PORT")
"""
ARDUINO_BUILDER = f"""
env = DefaultEnvironment()
common = ["-mmcu=atmega328p", "-Os", "-flto"]
env.Append(CCFLAGS=common, ASPPFLAGS=common, LINKFLAGS=[*common, "-Wl,--gc-sections"])
env.Append(CFLAGS=["-std=gnu11"], CXXFLAGS=["-std=gnu++11", "-fno-threadsafe-statics"])
env.Append(CPPPATH=["{ARDUINO}/cores/arduino", "{ARDUINO}/variants/standard"])
env.Append(CPPDEFINES=["F_CPU=16000000L", "ARDUINO=10808", "DECIMAL_DIG=__DECIMAL_DIG__"])
env.Append(CPPDEFINES=["ARDUINO_ARCH_AVR"])
env.Append(LIBS=[env.BuildLibrary("$BUILD_DIR/core", "{ARDUINO}/cores/arduino"), "m"])
"""
UNO = {
    **{"name": "Uno", "url": "", "vendor": "", "frameworks": ["arduino"]},
    "build": {"mcu": "atmega328p", "f_cpu": "16000000L"},
    "upload": {"maximum_size": 32256, "maximum_ram_size": 2048},
}


def _install(core, kind, name, version, files, **manifest):
    identity = {"name": name, "version": version}
    origin = {"owner": "platformio", "name": name, "id": None, "requirements": None, "uri": None}
    is_tool = kind == "tool"
    files["package.json" if is_tool else "platform.json"] = json.dumps(identity | manifest)
    files[".piopm"] = json.dumps(identity | {"type": kind, "spec": origin})
    for relative, text in files.items():
        path = core / ("packages" if is_tool else "platforms") / name / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def _without_network():
    """A command prefix that cuts the network off, where this machine lets us."""
    for prefix in (["unshare", "-n"], ["unshare", "-rn"]):
        if (
            shutil.which("unshare")
            and not subprocess.run([*prefix, "true"], check=False).returncode
        ):
            return prefix
    return []


def prepare(core):
    """Fill the folder `core`, and return the Python and the environment that use it."""
    scons = get_core_dependencies()["tool-scons"].lstrip("~")
    _install(core, "tool", "tool-scons", scons, {"scons.py": "import SCons.Script as s; s.main()"})
    _install(core, "platform", "native", "1.0.0", {"builder/main.py": NATIVE_BUILDER}, title="")
    files = {"builder/main.py": AVR_BUILDER, "arduino.py": ARDUINO_BUILDER}
    files["boards/uno.json"] = json.dumps(UNO)
    frameworks = {"arduino": {"script": "arduino.py"}}
    _install(core, "platform", "atmelavr", "1.0.0", files, title="", frameworks=frameworks)
    environment = {
        "PLATFORMIO_CORE_DIR": str(core),
        "PLATFORMIO_SETTING_ENABLE_TELEMETRY": "No",
        "PLATFORMIO_DISABLE_UPGRADE_CHECK": "true",
    }
    return [*_without_network(), sys.executable], os.environ | environment

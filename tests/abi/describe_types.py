"""Runs in gdb, for `describe`: prints the public functions, fields and constants."""
import os
import re
from pathlib import Path

import gdb

ARRAY_ELEMENTS = ["prof_tag"]  # users index arrays of these, so they cannot grow

work = Path(os.environ["WORK"])
headers = (work / "headers").read_text()

for name in re.findall(r"type_of_(\w+)", (work / "types.c").read_text()):
    print("function", name, gdb.parse_and_eval("type_of_" + name).type.target())

for name in re.findall(r"^typedef \w+ (prof_\w+)\(", headers, re.MULTILINE):
    print("callback", name, gdb.lookup_type(name).target())

for name in re.findall(r"^struct (prof_\w+) \{", headers, re.MULTILINE):
    struct = gdb.lookup_type("struct " + name)
    for field in struct.fields():
        print(f"field {name}.{field.name} at {field.bitpos // 8}: {field.type}")
    if name in ARRAY_ELEMENTS:
        print("size", name, struct.sizeof)

code = re.sub(r"/\*.*?\*/", "", headers, flags=re.DOTALL)
for body in re.findall(r"^enum[ \w]*\{(.*?)\}", code, re.MULTILINE | re.DOTALL):
    for name in re.findall(r"(?:^|,)\s*(PROF_\w+)", body):
        print("constant", name, int(gdb.parse_and_eval(name)))

"""One small project for each runner. `half` is wrong, so one test fails, and another is skipped."""

import json
import os
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.support.paths import ROOT

MODULES = Path(os.environ.get("JS_RUNNERS", ROOT / ".programs" / "runners")) / "node_modules"
JUNIT = [Path("/usr/share/java", name) for name in ("junit4.jar", "hamcrest-core.jar")]


class Project(NamedTuple):
    command: str
    files: dict
    source: str
    failing: str
    skip: tuple
    """The edit that skips the failing test: old text, new text and file."""
    crash: str
    """An expression to take the place of `a * 2`, which ends the process."""
    needs: tuple

    def require(self):
        if missing := [str(need) for need in self.needs if not (shutil.which(need) or Path(need).exists())]:
            pytest.skip(f"needs {', '.join(missing)}")
        return self


def javascript(runner, script, head, export="module.exports =", kind="commonjs"):
    def tests(*lines):
        return "\n".join([head, "describe('calc', () => {", *lines, "});\n"])

    files = {
        "package.json": json.dumps({"name": "calc", "type": kind, "scripts": {"test": script}}),
        "calc.js": f"const add = (a, b) => a + b;\nconst half = (a) => a * 2;\n{export} {{ add, half }};\n",
        "test/half.test.js": tests(
            "it('halves', () => assert.equal(half(8), 4));",
            "it.skip('waits', () => {});",
            "it(`is a function at ${Math.random()}`, () => assert(half));",
        ),
        "test/sum.test.js": tests("it('adds', () => assert.equal(add(1, 2), 3));"),
    }
    skip = ("it(.halves.", 'it.skip("halves"', "test/half.test.js")
    needs = ("npm", MODULES / runner) if runner else ("npm",)
    crash = 'process.kill(process.pid, "SIGKILL")'
    return Project("npm test", files, "calc.js", "test/half.test.js::calc > halves", skip, crash, needs)


REQUIRE = "const assert = require('assert');\nconst { add, half } = require('../calc.js');"
IMPORT = "import assert from 'assert';\nimport { add, half } from '../calc.js';"

GO = {
    "go.mod": "module example.com/calc\n\ngo 1.19\n",
    "calc.go": """\
        package calc
        func Add(a, b int) int { return a + b }
        func Half(a int) int { return a * 2 }
        """,
    "calc_test.go": """\
        package calc
        import ("testing"; "time")
        func TestHalf(t *testing.T) { if Half(8) != 4 { t.Fatal("not half") } }
        func TestWaits(t *testing.T) { t.Skip() }
        func TestAdd(t *testing.T) {
            t.Run(time.Now().String(), func(t *testing.T) { t.Log("chatter"); if Add(1, 2) != 3 { t.Fail() } })
        }
        """,
}
CARGO = {
    "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": """\
        pub fn half(a: i32) -> i32 { a * 2 }
        /// ```
        /// assert_eq!(calc::add(1, 2), 3);
        /// ```
        pub fn add(a: i32, b: i32) -> i32 { a + b }
        #[cfg(test)]
        mod tests {
            #[test] fn halves() { assert_eq!(super::half(8), 4); }
            #[test] #[ignore] fn waits() {}
        }
        """,
    "tests/sum.rs": "#[test] #[should_panic] fn adds() { assert_eq!(calc::add(1, 2), 4); }\n",
}
JAVA = {
    "src/main/java/Calc.java": """\
        class Calc {
            static int add(int a, int b) { return a + b; }
            static int half(int a) { return a * 2; }
            static int quit() { Runtime.getRuntime().halt(3); return 0; }
        }
        """,
    "src/test/java/CalcTest.java": """\
        import static org.junit.Assert.*;
        import org.junit.*;
        public class CalcTest {
            @Test public void adds() { assertEquals(3, Calc.add(1, 2)); }
            @Test public void addsZero() { assertEquals(1, Calc.add(1, 0)); }
            @Test public void halves() { assertEquals(4, Calc.half(8)); }
            @Ignore @Test public void waits() {}
        }
        """,
}
JUPITER = {
    name: text.replace("junit.Assert.", "junit.jupiter.api.Assertions.")
    .replace("junit.*", "junit.jupiter.api.*")
    .replace("@Ignore", "@Disabled")
    for name, text in JAVA.items()
}
PLUGIN = (  # Without this dependency Maven 3.8 adds a very old one.
    "<plugin><artifactId>maven-{}-plugin</artifactId><version>{}</version><dependencies><dependency>"
    "<groupId>org.codehaus.plexus</groupId><artifactId>plexus-utils</artifactId><version>3.5.1</version>"
    "</dependency></dependencies></plugin>"
).format
POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>example</groupId><artifactId>calc</artifactId><version>1</version>
<properties><maven.compiler.release>11</maven.compiler.release></properties>
<dependencies><dependency><groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId>
<version>5.11.4</version><scope>test</scope></dependency></dependencies>
<build><plugins>{PLUGIN("resources", "3.3.1")}{PLUGIN("compiler", "3.13.0")}
{PLUGIN("surefire", "3.5.2")}</plugins></build>
</project>
"""
GRADLE = (
    f"apply plugin: 'java'\ndependencies {{ testImplementation files({', '.join(repr(str(jar)) for jar in JUNIT)}) }}\n"
)
PYTHON = {
    "calc.py": "import os\ndef add(a, b): return a + b\ndef half(a): return a * 2\n",
    "test_calc.py": """\
        import unittest
        from calc import add, half
        class T(unittest.TestCase):
            def test_half(self): self.assertEqual(half(8), 4)
            @unittest.skip("")
            def test_waits(self): pass
            def test_sum(self): self.assertEqual(add(1, 2), 3)
            def test_zero(self): self.assertEqual(add(1, 0), 1)
        """,
}


def python(command):
    skip = ("    def test_half", '    @unittest.skip("")\\n&', "test_calc.py")
    return Project(command, PYTHON, "calc.py", "test_calc.py::T::test_half", skip, "os._exit(1)", ())


def java(command, files, mark, *needs):
    skip = ("@Test public void halves", f"{mark} &", "src/test/java/CalcTest.java")
    return Project(command, files, "src/main/java/Calc.java", "CalcTest::halves", skip, "quit()", needs)


PROJECTS = {
    "pytest": python("python -m pytest -qx"),
    "unittest": python("python -m unittest -f"),
    "node": javascript("", "node --test", f"const {{ describe, it }} = require('node:test');\n{REQUIRE}"),
    "jest": javascript("jest", "NODE_OPTIONS=--no-warnings jest --bail", REQUIRE),
    "mocha": javascript("mocha", "mocha --bail", REQUIRE),
    "vitest": javascript("vitest", "vitest run --globals --bail 1", IMPORT, "export", "module"),
    "go": Project(
        "GOFLAGS=-vet=off go test -failfast ./...",
        GO,
        "calc.go",
        "example.com/calc::TestHalf",
        ("if Half", "t.Skip(); &", "calc_test.go"),
        "[]int{}[a]",
        ("go",),
    ),
    "cargo": Project(
        "cargo test -q",
        CARGO,
        "src/lib.rs",
        "calc (src/lib.rs)::tests::halves",
        ("fn halves", "#[ignore] &", "src/lib.rs"),
        "std::process::exit(a)",
        ("cargo",),
    ),
    "maven": java("mvn -q test", JUPITER | {"pom.xml": POM}, "@Disabled", "mvn"),
    "gradle": java(
        "./gradlew --offline --no-daemon test",
        JAVA | {"build.gradle": GRADLE, "gradlew": '#!/bin/sh\nexec gradle "$@"\n'},
        "@Ignore",
        "gradle",
        *JUNIT,
    ),
}

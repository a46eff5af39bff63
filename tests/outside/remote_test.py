"""Other people's OpenCL programs give the same answers through `pitot remote run` as they do locally.

With EVERY_PROGRAM set, it also runs the slow ones: ten of CLBlast's tests, and all of clpeak's.
"""

import json
import os
import re
import socket
import ssl
import subprocess
import tempfile
import unittest
from pathlib import Path

PITOT = Path(__file__).resolve().parents[2] / "build/bin/pitot"
EVERY = bool(os.environ.get("EVERY_PROGRAM"))
ROUTINES = (
    ["axpy", "scal", "copy", "swap", "dot", "nrm2", "asum", "amax", "had", "ger"] if EVERY else ["scal"]
)

PYOPENCL = """
import numpy, pyopencl, pyopencl.array
queue = pyopencl.CommandQueue(pyopencl.create_some_context(False))
waves = pyopencl.array.to_device(queue, numpy.exp(1j * numpy.arange(5000)).astype(numpy.complex64))
total = pyopencl.array.sum(pyopencl.array.arange(queue, 999, dtype=int))
print(numpy.round((waves * waves).get()[[1, 4999]], 3), total.get())
"""

# Programs of piglit's that need images or samplers.
NOT_OFFERED = re.compile("image|sampler")


class Programs(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.scratch = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        subprocess.run([PITOT, "remote", "keys", cls.scratch], check=True, capture_output=True)
        serve = [PITOT, "serve", "--keys", cls.scratch, "--listen=127.0.0.1:0", "--format=json"]
        server = cls.enterClassContext(
            subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        )
        cls.addClassCleanup(server.terminate)
        cls.port = int(re.search(rb'"port": ?(\d+)', server.stdout.read1())[1])

    def run_one(self, command, flags=None):
        front = [
            PITOT,
            "remote",
            "run",
            "--keys",
            self.scratch,
            f"--server=127.0.0.1:{self.port}",
            *(flags or []),
            "--",
        ]
        words = [*([] if flags is None else front), *command]
        return subprocess.run(
            words, capture_output=True, text=True, errors="replace", timeout=900, cwd=self.scratch
        )

    def assert_same(self, command, pattern, flags=()):
        local, remote = self.run_one(command), self.run_one(command, flags)
        self.assertEqual((local.returncode, remote.returncode), (0, 0), remote.stdout + remote.stderr)
        found = re.findall(pattern, local.stdout)
        self.assertTrue(found, local.stdout)
        self.assertEqual(re.findall(pattern, remote.stdout), found, command)

    def test_clinfo(self):
        facts = (
            r"CL_DEVICE_(?:NAME|TYPE|VENDOR|MAX_WORK\w+|MAX_COMPUTE_UNITS|LOCAL_MEM_SIZE|\w+_FP_CONFIG)  .*"
        )
        self.assert_same(["clinfo", "--raw"], facts)
        self.assert_same(["clinfo", "--raw"], facts, ["--oblivious", "--round-to=200ms"])
        text = self.run_one(["clinfo"], []).stdout
        self.assertRegex(text, r"Image support +No")
        self.assertNotIn("error", text)

    def test_clpeak_measures_the_same_things(self):
        tests = [] if EVERY else ["--kernel-latency"]
        self.assert_same(["clpeak", *tests], r"(?m)^ +([\w() -]+?) *: [\d.]+(?: us)?$")

    def test_clfft(self):
        self.assert_same(["clFFT-client", "-c", "-x", "1024"], r"PASS")

    def test_clblast(self):
        for routine in ROUTINES:
            self.assert_same([f"clblast_test_x{routine}"], r"\d+ test\(s\) (?:passed|skipped|failed)")

    def test_pyopencl(self):
        self.assert_same(["/usr/bin/python3", "-W", "ignore", "-c", PYOPENCL], r".*498501")

    def test_piglit(self):
        def result(program, flags):
            found = re.findall(r"PIGLIT: (\{\"result\".*)", self.run_one([program], flags).stdout)
            return json.loads(found[-1])["result"] if found else "crash"

        programs = [
            path
            for path in sorted(Path("/usr/lib").glob("*/piglit/bin/cl-api-*"))
            if not NOT_OFFERED.search(path.name)
        ]
        passing = [program for program in programs if result(program, None) == "pass"]
        self.assertGreater(len(passing), 30)
        self.assertEqual([program.name for program in passing if result(program, []) != "pass"], [])

    @unittest.skipUnless(EVERY, "scripts/soak runs this")
    def test_a_thousand_programs_in_a_row(self):
        loop = f"for i in $(seq 1000); do {PITOT.with_name('opencl_probe')} || exit 1; done"
        self.assertEqual(self.run_one(["sh", "-c", loop], []).returncode, 0)

    def test_a_client_without_a_certificate_or_with_old_tls_is_refused(self):
        for has_certificate, version in ((False, ssl.TLSVersion.TLSv1_3), (True, ssl.TLSVersion.TLSv1_2)):
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.check_hostname, context.verify_mode, context.maximum_version = (
                False,
                ssl.CERT_NONE,
                version,
            )
            if has_certificate:
                context.load_cert_chain(self.scratch / "client.crt", self.scratch / "client.key")
            with (
                self.assertRaisesRegex(ssl.SSLError, "CERTIFICATE_REQUIRED|PROTOCOL_VERSION"),
                socket.create_connection(("127.0.0.1", self.port), 10) as plain,
                context.wrap_socket(plain) as secured,
            ):
                secured.recv(1)


if __name__ == "__main__":
    unittest.main()

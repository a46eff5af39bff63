"""pitot's output in the hands of the real DeepSpeed and fio. Run it with the Python that has DeepSpeed."""

import json
import subprocess
import tempfile
import unittest
from pathlib import Path

from deepspeed.nvme import parse_nvme_stats, perf_generate_param
from deepspeed.runtime.config import DeepSpeedConfig

BUILD = Path(__file__).resolve().parents[2] / "build"


class Outside(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(dir=BUILD, prefix="with space ")))

    def output(self, *command):
        env = {"PITOT_STORE": str(self.folder / "store"), "PATH": "/usr/bin"}
        run = subprocess.run(command, cwd=self.folder, env=env, capture_output=True, text=True, timeout=120)
        self.assertEqual(run.returncode, 0, run.stdout + run.stderr)
        return run.stdout

    def pitot(self, line):
        return self.output(BUILD / "bin/pitot", *line.split())

    def aio_config(self, block):
        return DeepSpeedConfig({"train_batch_size": 1, **json.loads(block)}).aio_config

    def test_deepspeed_reads_the_block_and_ends_up_with_our_settings(self):
        space = "size=4M block=256K depth=2,3 threads=3 submit=single refill=drain time=2ms"
        config = self.aio_config(self.pitot(f"tune io {space} --trials 2 --emit deepspeed"))
        self.assertIn(config.pop("queue_depth"), [2, 3])
        expected = {"block_size": 262144, "intra_op_parallelism": 3, "single_submit": True}
        self.assertEqual(config, {**expected, "overlap_events": False, "use_gds": False})

    def test_its_parser_reads_our_ds_io(self):
        for metric, flag in [("read_speed", "--read"), ("write_speed", "")]:
            log = self.folder / "log.txt"
            log.write_text(self.pitot(f"as ds_io {flag} --folder . --io_size 8M --loops 1 --warmup_loops 0"))
            stored = json.loads(self.pitot("report --format json"))["results"][0]["metrics"]["bandwidth"]
            self.assertAlmostEqual(parse_nvme_stats.get_metric(log, metric), stored["value"] / 2**30)

    def test_our_ds_nvme_tune_prints_a_working_block_and_logs_that_its_tools_read(self):
        config = {"block_size": ["128K", "256K"], "io_parallel": [2], "single_submit": [True]}
        (self.folder / "sweep.json").write_text(json.dumps(config), encoding="utf-8-sig")
        text = self.pitot(
            "as ds_nvme_tune --nvme_dir . --io_size 4M --sweep_config sweep.json --log_dir logs"
        )
        line, block = text.split("\n", 1)
        self.assertRegex(line, r"^Best performance \(GB/sec\): read = +[\d.]+, write = +[\d.]+$")
        self.assertEqual(self.aio_config(block)["intra_op_parallelism"], 2)
        logs = self.folder / "logs" / perf_generate_param.READ_LOG_DIR
        keys, _ = parse_nvme_stats.get_sorted_results(logs, "read_speed")
        self.assertIn(("read", "single", "overlap", "ftd1", 32, 131072, 2), keys)

    def test_fio_runs_the_job_with_our_settings_and_leaves_nothing(self):
        space = "size=4M block=64K depth=3,4 threads=2 procs=2 time=0"
        (self.folder / "job.fio").write_text(self.pitot(f"tune io {space} --trials 1 --emit fio"))
        text = self.output("fio", "--output-format=json", "job.fio")
        read, write = json.loads(text[text.index("{") :])["jobs"]
        for done in (read["read"], write["write"]):
            self.assertEqual((done["io_bytes"], done["total_ios"]), (2 * 4 << 20, 128))
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["job.fio", "store"])


if __name__ == "__main__":
    unittest.main()

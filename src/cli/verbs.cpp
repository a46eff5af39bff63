#include "cli/verbs.hpp"

#include <limits>

namespace pitot {
namespace {

constexpr std::size_t any_number = std::numeric_limits<std::size_t>::max();
constexpr unsigned all_options = store_options | file_options | measuring_options;

constexpr Verb table[] = {
    {"check", "[SUITE] [name=values...]", any_number, "Measure each path of this machine and give a verdict",
     "  pitot check\n  pitot check dir=/scratch --expect-gpus 8\n  pitot check mine.toml -o result.json",
     all_options | check_options, perform_check},
    {"run", "BENCHMARK [name=values...]", any_number, "Measure every combination of the values",
     "  pitot run io dir=/scratch op=read,write block=128K..16M depth=8,32\n"
     "  pitot run memory kernel=triad size=64K..1Gx4 -o triad.csv\n  pitot run --resume last\n"
     "  pitot run io engine=uring --versus engine=aio\n"
     "  pitot run command bs=1M,4M reader=fio -- fio job.fio --bs={bs} --output-format=json",
     all_options | versus_options | program_words, perform_run},
    {"tune", "BENCHMARK [name=values...]", any_number, "Find the best combination without measuring them all",
     "  pitot tune io dir=/scratch --emit deepspeed\n  pitot tune io op=read pattern=random block=4K "
     "--at-most latency_p99=1ms\n"
     "  pitot tune memory kernel=triad",
     all_options | tune_options | emit_options | program_words, perform_tune},
    {"scan", "[name=value...]", any_number, "Name the slow or dead host or link of a cluster",
     "  pitot scan --hosts 'gpu[01-16]'\n  pitot scan --hostfile nodes.txt --interface each\n  sbatch -N 64 "
     "--wrap 'pitot scan'",
     all_options | scan_options, perform_scan},
    {"topo", "[FILE]", 1, "Show this machine's topology, or a saved one",
     "  pitot topo\n  nvidia-smi topo -m > node.txt; pitot topo node.txt --format json", topo_options,
     perform_topo},
    {"plan", "make TYPE | check PLAN", 2, "Make, verify and price GPU-to-GPU transfer plans",
     "  pitot plan make all2all -o plan.json\n  pitot plan make broadcast --topology node.txt --root 2 "
     "--size 64M -o plan.json\n"
     "  pitot plan check plan.json --topology node.txt\n\nA TYPE is all2all, scatter, gather or broadcast.",
     plan_options | topo_options | store_options, perform_plan},
    {"serve", "", 0, "Offer this machine's OpenCL devices over the network",
     "  pitot serve --keys keys\n  pitot serve --keys keys --listen 0.0.0.0:4000\n  pitot serve --keys keys "
     "--reverse laptop:4000",
     serve_options, perform_serve},
    {"remote keys", "DIR", 1, "Make the credentials for both ends of a remote device",
     "  pitot remote keys keys", 0, perform_remote_keys},
    {"remote run", "-- COMMAND...", 0, "Run an OpenCL program on a server's devices",
     "  pitot remote run --keys keys --server gpu7:4000 -- clinfo\n  pitot remote run --keys keys --server "
     "gpu7:4000 --oblivious -- ./train",
     remote_run_options | program_words, perform_remote_run},
    {"remote ladder", "-- COMMAND...", 0, "Measure what each protection costs a program",
     "  pitot remote ladder -o ladder.svg -- clblast_test_xaxpy\n  pitot remote ladder --keys keys --server "
     "gpu7:4000 --profile fast -- ./train",
     ladder_options | store_options | file_options | program_words, perform_remote_ladder},
    {"remote audit", "", 0, "Test whether oblivious traffic tells of the work", "  sudo pitot remote audit",
     audit_options, perform_remote_audit},
    {"as", "TOOL [ITS FLAGS...]", 0, "Take the flags and print the output of another tool",
     "  pitot as ds_io --read --folder /scratch --io_size 1G\n"
     "  pitot as bandwidthTest --device=all --csv\n  ln -s pitot bandwidthTest; ./bandwidthTest --htod",
     0, perform_as},
    {"list", "[BENCHMARK | SUITE]", 1, "Show what can be measured",
     "  pitot list\n  pitot list io\n  pitot list node > mine.toml", 0, perform_list},
    {"runs", "", 0, "List the stored runs", "  pitot runs\n  pitot runs --format json", store_options,
     perform_runs},
    {"report", "[RUN...]", any_number, "Show, draw or export stored runs; of many hosts, rank them",
     "  pitot report\n  pitot report last -o report.html -o result.csv\n  pitot report before.json "
     "after.json -o both.pdf\n"
     "  pitot report /shared/runs/* -o fleet.html",
     store_options | file_options | emit_options, perform_report},
    {"compare", "A B", 2, "Say where run B is faster or slower than run A",
     "  pitot compare before.json last\n  pitot compare 20260101 20260201 -o change.html",
     store_options | file_options, perform_compare},
    {"import", "FILE... [name=value...]", any_number, "Turn other tools' output into a stored run",
     "  pitot import all_reduce.log -o report.html\n  pitot import _aio_bench_logs/\n"
     "  all_gather_perf -b 8 -e 1G -f 2 -g 8 | pitot import - op=all_gather host=n1",
     store_options | file_options, perform_import},
    {"doctor", "[dir=FOLDER]", 1, "Show what this machine lacks, and how to get it",
     "  pitot doctor\n  pitot doctor dir=/scratch", store_options, perform_doctor},
};

}  // namespace

std::span<const Verb> verbs() { return table; }

}  // namespace pitot

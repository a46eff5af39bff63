// However a run ends, its trials are kept and nothing else is.
#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "support/process.hpp"

namespace pitot {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

class Signal : public Cli, public testing::WithParamInterface<int> {};

TEST_P(Signal, LeavesNoFileOrWorkerAndResumeRunsOnlyWhatIsMissing) {
  const auto process = start("pitot run io op=write block=64K,128K procs=2 size=4M time=150ms --trials 3");
  std::vector<pid_t> workers;
  ASSERT_TRUE(eventually(
      [&] { return stored_trials() >= 2 && (workers = descendants_of(process->pid())).size() == 3; }));
  EXPECT_THAT(list_folder(work), IsEmpty());
  ::kill(process->pid(), GetParam());
  EXPECT_EQ(process->wait().code, -GetParam());
  EXPECT_TRUE(eventually([&] { return std::ranges::none_of(workers, is_alive); }));
  EXPECT_THAT(list_folder(work), IsEmpty());

  const auto before = json_of("pitot report last");
  EXPECT_EQ(before["run"]["complete"], false);
  const auto after = json_of("pitot run --resume last");
  EXPECT_EQ(after["run"]["complete"], true);
  EXPECT_EQ(after["run"]["id"], before["run"]["id"]);
  EXPECT_EQ(after["results"][0]["metrics"]["bandwidth"]["samples"][0],
            before["results"][0]["metrics"]["bandwidth"]["samples"][0]);
  EXPECT_EQ(stored_trials(), 6U);
}

TEST_P(Signal, EndsAWorkerThatHangs) {
  const auto process = start("pitot_probe run probe fault=hang");
  std::vector<pid_t> workers;
  ASSERT_TRUE(eventually([&] { return !(workers = descendants_of(process->pid())).empty(); }));
  ::kill(process->pid(), GetParam());
  process->wait();
  EXPECT_TRUE(eventually([&] { return std::ranges::none_of(workers, is_alive); }));
  EXPECT_EQ(stored_trials(), 0U);
}

INSTANTIATE_TEST_SUITE_P(Every, Signal, testing::Values(SIGINT, SIGTERM, SIGKILL));

using Endings = Cli;

TEST_F(Endings, AStoreThatFillsUpStopsTheRunWhichCanBeResumed) {
  in_child = [] {
    const rlimit small{4000, 4000};
    ::setrlimit(RLIMIT_FSIZE, &small);
  };
  const Ended ended = run("pitot_probe run probe id=1..20+1 --trials 3");
  EXPECT_EQ(ended.code, 3);
  EXPECT_THAT(ended.err, HasSubstr("cannot write"));
  EXPECT_THAT(ended.out, HasSubstr("--resume"));
  EXPECT_GT(stored_trials(), 10U);
  in_child = [] {};
  EXPECT_EQ(json_of("pitot_probe run --resume last")["run"]["complete"], true);
  EXPECT_EQ(stored_trials(), 60U);
}

TEST_F(Endings, ATestFileThatCannotBeFilledIsAFailureWithNoSpeedUntilResumed) {
  in_child = [] {
    const rlimit small{1 << 20, 1 << 20};
    ::setrlimit(RLIMIT_FSIZE, &small);
  };
  const auto full = json_of("pitot run io size=8M time=5ms --trials 1", 3);
  EXPECT_EQ(full["results"][0]["status"], "failed");
  EXPECT_TRUE(full["results"][0]["metrics"].empty());
  in_child = [] {};
  EXPECT_EQ(json_of("pitot run --resume last")["results"][0]["status"], "ok");
}

TEST_F(Endings, ResumingAFinishedRunAddsNothingUnlessMoreIsAskedFor) {
  run("pitot_probe run probe id=1,2 --trials 2");
  EXPECT_EQ(run("pitot_probe run probe id=1,2 --trials 2 --resume last").code, 0);
  EXPECT_EQ(stored_trials(), 4U);
  EXPECT_EQ(run("pitot_probe run --resume last --trials 3").code, 0);
  EXPECT_EQ(stored_trials(), 6U);
  EXPECT_EQ(run("pitot_probe run --resume last --budget 1m").code, 0);
  EXPECT_EQ(stored_trials(), 10U);
}

TEST_F(Endings, ARunIsNotResumedWithOtherValuesOrOnAnotherMachine) {
  run("pitot_probe run probe id=1,2 --trials 1");
  EXPECT_THAT(run("pitot_probe run probe id=3 --resume last").err, HasSubstr("not started with 'id=3'"));
  in_child = [] { ::setenv("HWLOC_SYNTHETIC", "package:3 core:7 pu:1", 1); };
  const Ended ended = run("pitot_probe run --resume last");
  EXPECT_EQ(ended.code, 2);
  EXPECT_THAT(ended.err, HasSubstr("was measured on"));
}

TEST_F(Endings, AJobThatIsSuspendedRepeatsTheVisitAndIsNotTakenToHang) {
  const auto process = start("pitot_probe run probe sleep=500ms --trials 2 --timeout 1500ms");
  std::vector<pid_t> job;
  ASSERT_TRUE(eventually([&] { return !(job = descendants_of(process->pid())).empty(); }));
  std::this_thread::sleep_for(100ms);
  job.push_back(process->pid());
  for (const pid_t pid : job) ::kill(pid, SIGSTOP);
  std::this_thread::sleep_for(2s);
  ::kill(process->pid(), SIGCONT);
  EXPECT_EQ(process->wait().code, 0);
  EXPECT_EQ(stored_trials(), 2U);
}

TEST_F(Endings, SeveralRunsShareAStore) {
  std::vector<std::unique_ptr<Process>> processes(4);
  for (auto& process : processes) process = start("pitot_probe run probe id=1..50+1 --trials 3");
  for (const auto& process : processes) EXPECT_EQ(process->wait().code, 0);
  const auto runs = json_of("pitot runs")["runs"];
  ASSERT_EQ(runs.size(), 4U);
  for (const auto& stored : runs) EXPECT_EQ(stored["measured"], 50);
  EXPECT_EQ(stored_trials(), 600U);
}

TEST_F(Endings, TheDefaultStoreIsUnderTheDataFolderAndNeedNotBeWritable) {
  in_child = [] {
    ::unsetenv("PITOT_STORE");
    ::unsetenv("XDG_DATA_HOME");
  };
  run("pitot_probe run probe");
  EXPECT_EQ(list_folder(scratch / "home/.local/share/pitot/runs").size(), 1U);
  in_child = [] {
    ::unsetenv("PITOT_STORE");
    ::setenv("XDG_DATA_HOME", "/proc/nowhere", 1);
  };
  const Ended ended = run("pitot_probe run probe");
  EXPECT_EQ(ended.code, 0);
  EXPECT_THAT(ended.err, HasSubstr("will not be stored"));
}

}  // namespace
}  // namespace pitot

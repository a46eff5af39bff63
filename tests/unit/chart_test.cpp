#include <gmock/gmock.h>

#include "chart/charts.hpp"

namespace pitot {
namespace {

TEST(Curves, OverNegativeNumbersKeepEveryPoint) {
  const Curves chart{
      .labels = {{-20, "-20"}, {-19, "-19"}, {0, "0"}},
      .series = {{"", {{-20, {1, 1, 1, {}, false, "first"}}, {0, {2, 2, 2, {}, false, "last"}}}}}};
  EXPECT_THAT(draw(chart).body, testing::AllOf(testing::HasSubstr(">first<"), testing::HasSubstr(">last<")));
}

}  // namespace
}  // namespace pitot

// Property tests that draw the same cases every time.
#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>

namespace pitot {

template <typename Property>
void expect_always(Property property) {
  ::setenv("RC_PARAMS", "seed=1 max_success=300", 0);
  EXPECT_TRUE(rc::check(property));
}

}  // namespace pitot

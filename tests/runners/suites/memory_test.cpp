// A toy Catch2 program, whose first two failures look like those of hip-tests.
#include <catch2/catch_test_macros.hpp>

#include <stdexcept>

static void fail_with(const char* error) {
  INFO("Error: " << error << "\n    Code: 2\n    Str: allocate(&pointer, bytes)");
  REQUIRE(false);
}

TEST_CASE("Unit_copy") { REQUIRE(1 + 1 == 2); }

TEST_CASE("Unit_allocate") { fail_with("out of memory"); }

TEST_CASE("Unit_launch") { fail_with("no kernel image is available"); }

TEST_CASE("Unit_sum") {
  int total = 41;
  CHECK(total == 42);
}

TEST_CASE("Unit_peer") { throw std::runtime_error("peer access is off"); }

TEST_CASE("Unit_known", "[!mayfail]") { CHECK(1 == 2); }

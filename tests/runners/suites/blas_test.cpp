// A toy gtest program. The variable FAULT chooses what goes wrong, and QUIET leaves out the lines
// of single tests, as rocBLAS does.
#include <gtest/gtest.h>

#include <csignal>
#include <cstdlib>
#include <string>

static bool fault(const std::string& name) {
  const char* chosen = std::getenv("FAULT");
  return chosen && name == chosen;
}

class Device : public testing::Environment {
  void SetUp() override { ASSERT_FALSE(fault("environment")) << "no device answers"; }
  void TearDown() override { EXPECT_FALSE(fault("leak")) << "device memory was leaked"; }
};

TEST(Axpy, Small) {}

TEST(Axpy, Strided) {
  int status = fault("case") ? 6 : 0;
  int status_success = 0;
  EXPECT_EQ(status, status_success);
}

TEST(Axpy, Huge) {
  if (fault("crash")) std::raise(SIGSEGV);
}

class Solver : public testing::Test {
 protected:
  static void SetUpTestSuite() { ASSERT_FALSE(fault("setup")) << "the workspace is too small"; }
  static void TearDownTestSuite() { EXPECT_FALSE(fault("teardown")) << "a stream is still busy"; }
};

TEST_F(Solver, Lu) { EXPECT_FALSE(fault("case")) << "the pivot is zero"; }

TEST_F(Solver, Qr) { GTEST_SKIP() << "needs two devices"; }

class Quiet : public testing::EmptyTestEventListener {
 public:
  explicit Quiet(testing::TestEventListener* usual) : usual_(usual) {}
  void OnTestIterationStart(const testing::UnitTest& all, int n) override { usual_->OnTestIterationStart(all, n); }
  void OnTestCaseStart(const testing::TestCase& suite) override { usual_->OnTestCaseStart(suite); }
  void OnTestPartResult(const testing::TestPartResult& part) override { usual_->OnTestPartResult(part); }
  void OnTestCaseEnd(const testing::TestCase& suite) override { usual_->OnTestCaseEnd(suite); }
  void OnTestIterationEnd(const testing::UnitTest& all, int n) override { usual_->OnTestIterationEnd(all, n); }

 private:
  testing::TestEventListener* usual_;
};

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  testing::AddGlobalTestEnvironment(new Device);
  if (std::getenv("QUIET")) {
    auto& listeners = testing::UnitTest::GetInstance()->listeners();
    listeners.Append(new Quiet(listeners.Release(listeners.default_result_printer())));
  }
  return RUN_ALL_TESTS();
}

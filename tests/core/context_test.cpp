#include <ATen/Parallel.h>
#include <c10/core/CPUAllocator.h>

#include "australis/core/digest.h"
#include "australis/core/grid.h"
#include "australis/core/provenance.h"
#include "australis/core/threads.h"
#include "support/support.h"

namespace australis {
namespace {

using testing::FailsWith;

TEST(Context, PutsBackAllThatItChanged) {
  const int threads = at::get_num_threads();
  const auto* const allocator = c10::GetCPUAllocator();
  at::Tensor survivor;
  {
    ContextOptions options{.threads = threads + 1};
    options.catalogue.add({.name = "swvl1"});
    Context context(options);
    context.use_memory_pool();
    survivor = at::ones({1 << 20});
    EXPECT_EQ(at::get_num_threads(), threads + 1);
    EXPECT_NE(c10::GetCPUAllocator(), allocator);
    in_parallel(4, 4, [&](int64_t) { EXPECT_EQ(variable("swvl1").name, "swvl1"); });
    EXPECT_EQ(in_background([] { return Context::current().cache<int>(); }).get(),
              context.cache<int>());
  }
  EXPECT_EQ(at::get_num_threads(), threads);
  EXPECT_EQ(c10::GetCPUAllocator(), allocator);
  EXPECT_THAT([] { variable("swvl1"); }, FailsWith("Unknown variable"));
  EXPECT_EQ(survivor.sum().item<int64_t>(), 1 << 20);
}

// Files hold these, so no release may change them. The first is XXH3's published value.
TEST(Provenance, HasAStableId) {
  EXPECT_EQ(to_hex(digest("")), "2d06800538d394c2");
  const Provenance record{.inputs = {{"the steps", "8"}}, .numerics = 1};
  EXPECT_EQ(record.id(), "b09dd3ff859c1933");
}

TEST(Provenance, SurvivesAsTextAndShowsDamage) {
  const Provenance record{{{"a", "caf\xe9"}, {"b", "2"}},
                          {{parse_period("2020-01-01", "2020-02-01")}, true, {"is new"}}};
  auto text = record.to_text();
  const auto read = Provenance::from_text(text, "f.nc");
  EXPECT_EQ(read.id(), record.id());
  EXPECT_THAT(read.changes_from(record), ::testing::IsEmpty());
  EXPECT_THAT((Provenance{{{"b", "3"}, {"c", "4"}}}.changes_from(record)),
              ::testing::ElementsAre("b was 2, but is now 3"));
  auto upgraded = record;
  ++upgraded.numerics;
  EXPECT_NE(upgraded.id(), record.id());
  text.replace(text.find("true"), 4, "false");
  EXPECT_THAT([&] { Provenance::from_text(text, "f.nc"); }, FailsWith("f.nc", "damaged"));
  EXPECT_THAT([] { Provenance::from_text(R"({"format_version": 9})", "f.nc"); },
              FailsWith("Upgrade"));
}

TEST(Grid, RefusesAxesInTheWrongOrder) {
  Grid{{1, 0}, {-1, 0}}.validate();
  EXPECT_THAT([] { (Grid{{0, 1}, {0, 1}}.validate()); }, FailsWith("north to south"));
  EXPECT_THAT([] { (Grid{{1, 0}, {359, 0}}.validate()); }, FailsWith("west to east"));
  EXPECT_THAT([] { (Grid{{1, NAN, 0}, {0}}.validate()); }, FailsWith("latitudes"));
}

}  // namespace
}  // namespace australis

#include <cmath>

#include "australis/io/files.h"
#include "australis/report/chart.h"
#include "australis/report/scorecard.h"
#include "report/figures.h"
#include "report/map.h"
#include "support/scoring.h"

namespace australis::report {
namespace {

using namespace australis::testing;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

int64_t count(const std::string& text, const std::string& words) {
  int64_t found = 0;
  for (auto at = text.find(words); at != std::string::npos; at = text.find(words, at + 1)) ++found;
  return found;
}

TEST(Chart, HasRoundTicksAtAnyScale) {
  EXPECT_THAT(round_ticks(0.3, 9.2, 5), ElementsAre(0, 2, 4, 6, 8, 10));
  for (const auto& [low, high] :
       {std::pair(0., 0.), {5., 5.}, {1e-8, 3e-8}, {-1e38, 1e38}, {1e5, 1e5 + 1e-6}}) {
    const auto ticks = round_ticks(low, high, 5);
    EXPECT_THAT(ticks.size(), ::testing::AllOf(::testing::Ge(3), ::testing::Le(9)));
    EXPECT_LE(ticks.front(), low + 1e-9 * std::abs(low));
    EXPECT_GE(ticks.back(), high * (1 - 1e-9));
  }
}

TEST(Chart, LeavesOutWhatIsNotFinite) {
  const auto svg =
      to_svg({.series = {{"a", {1, 2, 3}, {1, NAN, 2}, {0, 0, NAN}, {2, 2, 3}}, {"empty"}}});
  EXPECT_EQ(count(svg, "nan") + count(svg, "inf"), 0);
  EXPECT_THAT([] { to_svg({.series = {{"short", {1, 2}, {1}}}}); }, FailsWith("'short'"));
}

TEST(Map, DrawsTheCoastHalfWayBetweenLandAndSea) {
  const auto land = at::tensor({1., 0., 1., 0.}).view({2, 2});
  const auto svg =
      map_panel("", land, sequential_scale(0, 1), Grid::regular({1, -1, 0, 2}, 2), land);
  EXPECT_THAT(svg, HasSubstr(R"(class="coast" d="M194.0 100.0 194.0 248.0")"));
}

TEST(Scorecard, IsBlueWhereTheFirstModelWinsAndMarksChance) {
  const auto weather = random_weather(40);
  const auto surface = [&](double offset, int64_t last) {
    const std::vector regions{
        score_of(weather, {offset_source({.name = "a"}, offset), offset_source({.name = "b"}, 1)},
                 {.period = times(1, last), .steps = 2})};
    return change_figure(score::comparisons(regions).at(0)).panels.at(0);
  };
  const auto better = surface(0.7, 30);
  EXPECT_EQ(count(better, "#2166ac"), 5 * 2);
  EXPECT_EQ(count(better, ">-30<"), 5 * 2);
  EXPECT_EQ(count(better, "uncertain"), 0);
  EXPECT_EQ(count(surface(1.3, 30), "#b2182b"), 5 * 2);
  EXPECT_EQ(count(surface(1, 30), "uncertain"), 5 * 2);
  EXPECT_EQ(count(surface(0.7, 3), "uncertain"), 5 * 2);
}

TEST(Scorecard, KeepsTheOtherLinesReadableBesideARunaway) {
  auto scores = score_of(random_weather(9),
                         {offset_source({.name = "a"}, 1e9), offset_source({.name = "b"}, 1)},
                         {.period = times(1, 2), .steps = 2});
  const Curve curves[]{{"a", &scores, scores.models.data()}, {"b", &scores, &scores.models[1]}};
  EXPECT_THAT(lead_figures(curves).at(0).panels.at(0), HasSubstr("e+08<"));
  scores.models[0].diverged_starts = 1;
  const auto figure = lead_figures(curves).at(0);
  EXPECT_THAT(figure.panels.at(0), Not(HasSubstr("e+08<")));
  EXPECT_THAT(figure.caption, HasSubstr("too large"));
}

TEST(Scorecard, KeepsTextAsTextAndCaveatsWithEachFigure) {
  const TemporaryFolder folder;
  const score::Sources sources{
      offset_source({.name = "<b>\"a\"", .description = "<b>", .future_analyses = true}, 1),
      offset_source({.name = "wild"}, NAN), score::persistence()};
  const auto weather = random_weather(20, {.surface = {"2t", "tp"}, .levels = {500}});
  const score::ScoreOptions options{.period = times(8, 16), .steps = 2, .climatology = times(0, 7)};
  const std::vector regions{score_of(weather, sources, options, "<b>&"),
                            score_of(weather, sources, options)};
  io::write_text(folder / "metrics.csv", "step,epoch,loss\n1,1,0.5\n2,1,0.4\n3,1");
  io::write_text(folder / "validation.csv", "step,epoch,loss\n0,0,0.6\n");
  write_scorecard(folder / "page.html", regions,
                  {"<b>Simulated.", {{"<b>", "<b>"}}, folder / "metrics.csv"});

  const auto page = io::read_text(folder / "page.html");
  EXPECT_THAT(page, Not(HasSubstr("<b>")));
  for (const auto* words :
       {"Across regions", "Equitable threat", "Anomaly correlation", ">validation<"}) {
    EXPECT_THAT(page, HasSubstr(words));
  }
  const auto figures = count(page, "<figure ");
  EXPECT_EQ(count(page, "Simulated.</figcaption>"), figures);
  // All but the training curve, and a warning for each region; figures across regions say it twice.
  EXPECT_GE(count(page, "future analyses"), figures - 1 + 2);
}

}  // namespace
}  // namespace australis::report

#include "formats/cf_time.h"
#include "fuzz.h"

void australis::fuzz(std::string_view input) {
  if (formats::TimeUnits::recognises(input)) {
    const formats::TimeUnits units(input, "standard");
    for (const double value : {0.0, -1e9, 20200101.25, 1e300}) units(value);
    return;
  }
  const Time time = parse_time(input);
  if (parse_time(to_string(time)) != time) std::abort();
  parse_period(input, input);
}

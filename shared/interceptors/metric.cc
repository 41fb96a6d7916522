#include <algorithm>
#include <cmath>
#include <set>

#include "shared/base/clip.h"
#include "shared/base/digits.h"
#include "shared/base/text.h"
#include "shared/interceptors/common/chain.h"
#include "shared/interceptors/common/event_metric.h"
#include "shared/text/utf8.h"

namespace rollway::interceptors {
namespace {

constexpr size_t kMaxLabels = 16;
constexpr size_t kMaxBuckets = 64;

bool is_name_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

void check_name(std::string_view name) {
  if (name.empty() || starts_with_digit(name) || !std::ranges::all_of(name, is_name_character))
    throw Error("{} cannot be a metric's name; use letters, digits and '_', as in \"http_errors_total\"",
                quote(name));
  if (name.starts_with("rollway_") || name.starts_with("process_"))
    throw Error("names that start with rollway_ or process_ are the node's own; choose another");
}

// "http.status" gives "http_status". A name that the node or Prometheus uses gets "field_" before it.
std::string label_of(const FieldRef& field) {
  std::string name = field.name();
  std::ranges::replace_if(name, std::not_fn(is_name_character), '_');
  name.erase(0, name.find_first_not_of('_'));
  const bool is_taken =
      name == "topology" || name == "source" || name == "le" || name == "job" || name == "instance";
  return is_taken || name.empty() || starts_with_digit(name) ? "field_" + name : name;
}

struct MetricOptions : topology::Options {
  enum class Kind { kCounter, kHistogram };

  std::string name = required("name", Type::text().checked(check_name),
                              "Its name on `/metrics`. A counter's should end in `_total`.");
  Kind kind =
      option("kind", Type::choice<Kind>({"counter", "histogram"}), "counter",
             "A counter counts events, or adds up `value`. A histogram sorts `value` into `buckets`.");
  std::optional<FieldRef> value =
      option("value", field_type(), "A field with a number. An event without it is not counted.");
  std::vector<FieldRef> labels =
      option("labels", Type::list(field_type()), Json(), "Fields whose values become labels.");
  std::vector<double> buckets = option("buckets", Type::list(Type::number()), Json(),
                                       "Upper bounds, ascending. By default from 0.005 to 10, for seconds.");
  int64_t max_series = option("max_series", Type::integer(1, 100'000), 1000,
                              "Events with further label values are counted together, under `_other`.");

  void check(const topology::Findings& findings) const {
    if (kind == Kind::kHistogram && !value)
      findings.error("", R"(add "value": the field with the number to sort)");
    if (kind == Kind::kCounter && !buckets.empty())
      findings.error("buckets", R"(a counter has none; add "kind": "histogram")");
    if (buckets.size() > kMaxBuckets ||
        std::ranges::adjacent_find(buckets, std::greater_equal()) != buckets.end())
      findings.error("buckets",
                     fmt::format("give up to {} bounds, each larger than the one before", kMaxBuckets));
    std::set<std::string> names;
    for (const FieldRef& label : labels) {
      if (!names.insert(label_of(label)).second)
        findings.error("labels",
                       fmt::format("two fields would become the label {}; leave one out", label_of(label)));
    }
    if (labels.size() > kMaxLabels) findings.error("labels", fmt::format("give at most {}", kMaxLabels));
  }
};

EventMetric::Shape shape_of(const MetricOptions& options) {
  EventMetric::Shape shape{
      options.name, {}, options.kind == MetricOptions::Kind::kHistogram, options.buckets};
  for (const FieldRef& label : options.labels) shape.labels.push_back(label_of(label));
  if (shape.is_histogram && shape.bounds.empty())
    shape.bounds = {0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10};
  return shape;
}

// Steps with the same name feed one metric, so they must agree on its shape.
std::shared_ptr<EventMetric> metric_of(const EventMetric::Shape& shape, const BuildContext& build) {
  std::string key = fmt::format("metric {} {} {}", shape.name, shape.is_histogram, join(shape.labels, " "));
  for (const double bound : shape.bounds) key += fmt::format(" {}", bound);
  std::shared_ptr<EventMetric> metric = build.host_info.states->get<EventMetric>(key, shape);
  for (const StepStats& earlier : build.all_stats) {
    const EventMetric* other = earlier.interceptor != nullptr ? earlier.interceptor->metric() : nullptr;
    if (other != nullptr && other != metric.get() && other->shape().name == shape.name)
      throw Error("{} has this name, with another kind, other labels or other buckets; make them agree",
                  earlier.path)
          .at("name");
  }
  return metric;
}

// Two values that a scrape would show alike must be one series, or Prometheus refuses the page.
void append_label(std::string_view value, std::string& key) {
  value = clip(value, EventMetric::kMaxLabelSize);
  const size_t start = key.size();
  key += value;
  text::force_utf8(key, start, '?');
  std::replace(key.begin() + start, key.end(), '\0', '?');
  key += '\0';
}

class Metric : public Interceptor {
 public:
  Metric(MetricOptions options, const BuildContext& build)
      : options_(std::move(options)), metric_(metric_of(shape_of(options_), build)) {
    traits_ = {.is_light = true, .is_filter = true};
  }

  Result apply(Event& event, Context& context) const override {
    double value = 1;
    if (options_.value) {
      const std::optional<Value> given = options_.value->get(event);
      if (!given || given->is_null()) return Result::kPass;
      const std::optional<double> number = parse_number<double>(given->text());
      if (!number || !std::isfinite(*number)) return context.fail("the value is not a number");
      if (*number < 0 && !metric_->shape().is_histogram)
        return context.fail("a counter cannot take a negative value");
      value = *number;
    }
    if (!context.uses_state) return Result::kPass;
    context.text.clear();
    for (const FieldRef& label : options_.labels) append_label(label.text(event).value_or(""), context.text);
    metric_->add(context.text, value, context.batch.received, options_.max_series);
    return Result::kPass;
  }

  const EventMetric* metric() const override { return metric_.get(); }

 private:
  const MetricOptions options_;
  const std::shared_ptr<EventMetric> metric_;
};

}  // namespace

constexpr InterceptorType metric_interceptor = declare<MetricOptions, Metric>(
    "Counts events in a counter or a histogram on the node's `/metrics`, and passes them on.");

}  // namespace rollway::interceptors

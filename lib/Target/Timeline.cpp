//===- Timeline.cpp - A kernel's report, in program order -----------------===//

#include "Timeline.h"

#include "llvm/ADT/StringMap.h"

using namespace llvm;
using namespace mlir::kernel;

const json::Value &ReportItem::get(StringRef key) const {
  static const json::Value null = nullptr;
  const json::Value *value = fields ? fields->get(key) : nullptr;
  return value ? *value : null;
}

bool ReportItem::has(StringRef key) const { return !get(key).getAsNull(); }

StringRef ReportItem::getText(StringRef key) const {
  return get(key).getAsString().value_or("");
}

int64_t ReportItem::getNumber(StringRef key) const {
  return get(key).getAsInteger().value_or(0);
}

bool ReportItem::isTrue(StringRef key) const {
  return get(key).getAsBoolean().value_or(false);
}

std::vector<ReportItem> ReportItem::getList(StringRef key) const {
  std::vector<ReportItem> items;
  if (const json::Array *array = get(key).getAsArray())
    for (const json::Value &value : *array)
      items.emplace_back(&value);
  return items;
}

static bool areAlike(const Event &first, const Event &second) {
  auto getTraits = [](ReportItem access) {
    return std::tuple(access.getText("location"), access.getText("kind"),
                      access.getText("buffer"), access.getText("bounds"),
                      access.getNumber("allocation"),
                      access.getNumber("vector"));
  };
  return first.kind == Event::Kind::Access && second.kind == first.kind &&
         getTraits(first.item) == getTraits(second.item);
}

static std::vector<Event> listEvents(ReportItem kernel) {
  using enum Event::Kind;
  std::vector<Event> all;
  for (auto [key, kind] :
       {std::pair("accesses", Access), std::pair("barrier_sites", Barrier),
        std::pair("warp_barrier_sites", WarpBarrier),
        std::pair("assert_sites", Assert), std::pair("loops", Loop)})
    for (ReportItem item : kernel.getList(key))
      all.push_back(
          {kind, item, item.getNumber("step"), item.getNumber("step")});
  for (ReportItem loop : kernel.getList("loops"))
    all.push_back(
        {LoopEnd, loop, loop.getNumber("end"), loop.getNumber("end")});
  stable_sort(all, [](auto &a, auto &b) { return a.begin < b.begin; });

  std::vector<Event> events;
  unsigned depth = 0;
  for (Event &event : all) {
    depth -= event.kind == LoopEnd;
    event.depth = depth;
    depth += event.kind == Loop;
    if (event.kind == LoopEnd && events.back().kind == Loop) {
      events.pop_back();
    } else if (!events.empty() && areAlike(events.back(), event)) {
      events.back().end = event.end;
      ++events.back().repeats;
    } else {
      events.push_back(event);
    }
  }
  return events;
}

namespace {
/// The report gives the source locations of a barrier's two accesses, and one
/// location may have made several. This picks the nearest two that conflict.
class BarrierMatcher {
public:
  BarrierMatcher(ReportItem kernel, std::vector<Event> &events)
      : buffers(kernel.getList("buffers")), events(events) {
    for (auto [row, event] : enumerate(events))
      if (event.kind == Event::Kind::Access && event.item.has("location"))
        rowsAt[event.item.getText("location")].push_back(row);
  }

  void match(size_t row) {
    Event &barrier = events[row];
    SmallVector<size_t> before = findNearest(row, "earlier", -1),
                        after = findNearest(row, "later", 1);
    if (!before.empty())
      barrier.earlier = before.front();
    if (!after.empty())
      barrier.later = after.front();
    for (size_t later : after)
      for (size_t earlier : before)
        if (conflict(events[earlier].item, events[later].item)) {
          barrier.earlier = earlier;
          barrier.later = later;
          return;
        }
  }

private:
  /// The search wraps around, as a loop does.
  SmallVector<size_t> findNearest(size_t row, StringRef side, int direction) {
    constexpr int64_t most = 8;
    ArrayRef<size_t> rows = rowsAt[events[row].item.getText(side)];
    int64_t count = rows.size(),
            first = lower_bound(rows, row) - rows.begin() - (direction < 0);
    SmallVector<size_t> nearest;
    for (int64_t distance = 0; distance < std::min(count, most); ++distance)
      nearest.push_back(rows[(first + direction * distance + count) % count]);
    return nearest;
  }

  bool conflict(ReportItem first, ReportItem second) const {
    if (first.getText("kind") == "load" && second.getText("kind") == "load")
      return false;
    if (!first.has("allocation") || !second.has("allocation"))
      return first.has("allocation") == second.has("allocation");
    ReportItem a = buffers[first.getNumber("allocation")],
               b = buffers[second.getNumber("allocation")];
    return a.getNumber("offset") <
               b.getNumber("offset") + b.getNumber("bytes") &&
           b.getNumber("offset") < a.getNumber("offset") + a.getNumber("bytes");
  }

  std::vector<ReportItem> buffers;
  std::vector<Event> &events;
  StringMap<std::vector<size_t>> rowsAt;
};
} // namespace

std::vector<Event> mlir::kernel::getTimeline(ReportItem kernel) {
  std::vector<Event> events = listEvents(kernel);
  BarrierMatcher matcher(kernel, events);
  for (size_t row = 0; row < events.size(); ++row)
    if (events[row].isBarrier())
      matcher.match(row);
  return events;
}

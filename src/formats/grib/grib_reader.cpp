#include <algorithm>
#include <map>
#include <mutex>
#include <unordered_map>

#include "australis/core/context.h"
#include "formats/grib/grib_codes.h"
#include "formats/grib/grib_message.h"
#include "formats/grib/grib_record.h"
#include "formats/readers.h"

namespace australis::formats {
namespace {

// The messages of one parameter, level and grid.
class GribField final : public Field {
 public:
  GribField(std::shared_ptr<const io::LocalFile> source, bool by_columns)
      : source_(std::move(source)), by_columns_(by_columns) {}

  void add(Record record, const MessagePlace& place) {
    record.position = std::ssize(places_);
    added_.push_back(record);
    places_.push_back(place);
  }

  // Fields with the same times share one list, and so one index above the readers.
  void finish(std::vector<std::shared_ptr<const std::vector<Record>>>& lists) {
    const auto same =
        std::ranges::find_if(lists, [&](const auto& list) { return *list == added_; });
    records = same != lists.end()
                  ? *same
                  : lists.emplace_back(std::make_shared<std::vector<Record>>(added_));
    added_ = std::vector<Record>();
    places_.shrink_to_fit();
  }

  void plan(std::span<const Slab> slabs, const Cells& cells,
            std::vector<Job>& jobs) const override {
    // Small messages share a job, and so the opening of the file.
    const size_t batch = std::max<int64_t>((1 << 18) / places_.front().size, 1);
    for (size_t first = 0; first < slabs.size(); first += batch) {
      jobs.emplace_back(
          [this, some = slabs.subspan(first, std::min(batch, slabs.size() - first)), &cells] {
            const io::LocalFile::Reader reader(*source_);
            for (const auto& slab : some) {
              const auto [offset, size, field] = places_[slab.position];
              const auto message = reader.read(offset, size);
              if (field < 0) {
                decode(message.view(), cells, slab.values);
              } else {
                decode(split_fields(message.view()).at(field), cells, slab.values);
              }
            }
          });
    }
  }

 private:
  void decode(io::ByteView message, const Cells& cells, float* values) const {
    const int64_t rows = std::ssize(axes->latitudes);
    const int64_t columns = std::ssize(axes->longitudes);
    const int64_t row_stride = by_columns_ ? 1 : columns;
    const int64_t column_stride = by_columns_ ? rows : 1;
    const auto outline = outline_grib(message);
    if (outline && outline->packing && outline->packing->holds(rows * columns)) {
      const auto& wanted = cells.columns;
      for (size_t first = 0, end = 1; first < wanted.size(); first = end++) {
        while (end < wanted.size() && wanted[end] == wanted[end - 1] + 1) ++end;
        for (size_t row = 0; row < cells.rows.size(); ++row) {
          outline->packing->unpack(cells.rows[row] * row_stride + wanted[first] * column_stride,
                                   column_stride, end - first,
                                   values + row * wanted.size() + first);
        }
      }
      return;
    }
    const auto all = GribHandle(message, file).values(rows * columns);
    for (const int64_t row : cells.rows) {
      for (const int64_t column : cells.columns)
        *values++ = all[row * row_stride + column * column_stride];
    }
  }

  std::shared_ptr<const io::LocalFile> source_;
  bool by_columns_;
  std::vector<Record> added_;
  std::vector<MessagePlace> places_;
};

// What ecCodes said of each kind of message, which is the same in all of a job's files.
class Descriptions {
 public:
  struct Entry {
    GribKind kind;
    std::shared_ptr<const GribGrid> grid;
  };

  std::optional<Entry> find(const std::string& outline) {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(outline);
    return found == entries_.end() ? std::nullopt : std::optional(found->second);
  }

  void add(const std::string& outline, const Entry& entry) {
    constexpr size_t kMost = 10'000;  // Where kinds never repeat, there is nothing to gain.
    const std::scoped_lock lock(mutex_);
    if (entries_.size() < kMost) entries_.emplace(outline, entry);
  }

 private:
  std::mutex mutex_;
  std::unordered_map<std::string, Entry> entries_;
};

class GribScanner {
 public:
  explicit GribScanner(std::shared_ptr<const io::LocalFile> file)
      : file_(std::move(file)),
        reader_(*file_),
        from_australis_(!grib_attributes(*file_).empty()) {}

  Fields scan() {
    if (const int64_t reached = scan_by_lengths(); reached < file_->size()) {
      for (const auto& place : find_grib_messages(*file_)) {
        if (place.offset >= reached)
          scan_message(place, reader_.read(place.offset, std::min(place.size, kHead)).view());
      }
    }
    std::vector<std::shared_ptr<const std::vector<Record>>> lists;
    for (const auto& [identity, field] : by_identity_) field->finish(lists);
    return fields_;
  }

 private:
  struct Known {
    GribKind kind;
    GribField* field = nullptr;
  };

  static constexpr int64_t kHead = 512;  // Bytes enough to tell what most messages hold.

  // ecCodes reads all of a file to find its messages. This reads once at each joint between two,
  // and returns the offset from which it met anything but whole messages and zeros.
  int64_t scan_by_lengths() {
    constexpr int64_t kMostPadding = 120;  // ECMWF pads edition 1 to a multiple of this.
    // A disk gives all of a run of these sooner than it gives their joints one by one.
    constexpr int64_t kSmallMessage = 64 << 10;
    const auto joint_at = [&](int64_t offset) {
      return reader_.read(offset,
                          std::min(kEndMark + kMostPadding + kHead, file_->size() - offset));
    };
    auto joint = joint_at(0);
    auto head = joint.view();
    int64_t offset = 0;
    while (const auto length = stated_length(head)) {
      if (*length > file_->size() - offset) break;
      if (*length < kSmallMessage) reader_.read_ahead(offset);
      auto next = joint_at(offset + *length - kEndMark);
      if (!std::ranges::equal(next.view().first(kEndMark), std::string_view("7777"))) break;
      scan_message({offset, *length}, head.first(std::min(*length, std::ssize(head))));
      joint = std::move(next);
      head = joint.view().subspan(kEndMark);
      for (offset += *length; !head.empty() && head[0] == 0; ++offset) head = head.subspan(1);
    }
    return offset;
  }

  void scan_message(MessagePlace place, io::ByteView head) {
    io::Bytes further;
    const auto read = [&](int64_t offset, int64_t size) {
      if (offset + size <= std::ssize(head)) return head.subspan(offset, size);
      further = reader_.read(place.offset + offset, size);
      return further.view();
    };
    if (!has_several_fields(place.size, read)) {
      if (!add_if_known(head, place)) add_new(read(0, place.size), place);
      return;
    }
    const auto fields = split_fields(read(0, place.size));
    if (fields.empty()) fail("A message of {} is damaged. Fetch the file again.", file_->label());
    for (const auto& field : fields) {
      ++place.field;
      if (!add_if_known(field, place)) add_new(field, place);
    }
  }

  bool add_if_known(io::ByteView head, const MessagePlace& place) {
    const auto outline = outline_grib(head);
    if (!outline) return false;
    auto known = kinds_.find(outline->kind);
    if (known == kinds_.end()) {
      const auto described = descriptions_->find(outline->kind);
      if (!described) return false;
      known = kinds_.emplace(outline->kind, Known{described->kind, field_for(*described)}).first;
    }
    add(known->second, outline->start, place);
    return true;
  }

  void add_new(io::ByteView message, const MessagePlace& place) {
    const GribHandle handle(message, file_->label());
    Descriptions::Entry described{handle.kind()};
    auto& grid = grids_[described.kind.grid];
    if (!grid) grid = std::make_shared<GribGrid>(handle.grid());
    described.grid = grid;
    const Known known{described.kind, field_for(described)};
    add(known, handle.start(), place);
    if (const auto outline = outline_grib(message)) {
      kinds_.emplace(outline->kind, known);
      descriptions_->add(outline->kind, described);
    }
  }

  static void add(const Known& known, Time start, const MessagePlace& place) {
    const auto& kind = known.kind;
    Record record{.start = start, .valid = start + kind.lead, .member = kind.member};
    if (kind.since)
      std::tie(record.since, record.until) = std::pair(start + *kind.since, record.valid);
    known.field->add(record, place);
  }

  GribField* field_for(const Descriptions::Entry& described) {
    const auto& [kind, grid] = described;
    auto& found =
        by_identity_[{kind.name, kind.units, kind.level, kind.height, kind.statistic, kind.grid}];
    if (found != nullptr) return found;
    const auto field = std::make_shared<GribField>(file_, grid->by_columns);
    field->file = file_->label();
    field->name = kind.name;
    field->units = kind.units;
    if (kind.level) field->levels = {*kind.level};
    field->height = kind.height;
    field->statistic = kind.statistic;
    field->axes = {grid, &grid->axes};
    field->from_australis = from_australis_;
    field->refusal = grid->refusal;
    fields_.push_back(field);
    return found = field.get();
  }

  using Identity = std::tuple<std::string, std::string, std::optional<double>,
                              std::optional<double>, Statistic, std::string>;

  std::shared_ptr<const io::LocalFile> file_;
  io::LocalFile::Reader reader_;
  bool from_australis_;
  std::shared_ptr<Descriptions> descriptions_ = Context::current().cache<Descriptions>();
  std::unordered_map<std::string, Known> kinds_;
  std::map<std::string, std::shared_ptr<const GribGrid>> grids_;
  std::map<Identity, GribField*> by_identity_;
  Fields fields_;
};

}  // namespace

Fields grib_fields(const std::shared_ptr<const io::LocalFile>& file) {
  return GribScanner(file).scan();
}

}  // namespace australis::formats

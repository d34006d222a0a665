#include <fstream>

#include "australis/core/error.h"
#include "australis/io/scratch.h"
#include "australis/io/zip.h"
#include "formats/readers.h"

namespace australis::formats {
namespace {

// Weather data packs to no less than a tenth or so.
constexpr uint64_t kGreatestRatio = 100;
constexpr uint64_t kAlwaysAllowed = uint64_t{64} << 20;

std::shared_ptr<const io::LocalFile> extract(const io::Zip& zip, const io::Zip::Member& member,
                                             const std::string& label) {
  const auto path = io::scratch_file();
  std::ofstream target(*path, std::ios::binary);
  zip.read(member, [&](std::string_view bytes) { target << bytes; });
  target.close();
  if (!target) {
    fail("Cannot unpack {} to {}. Unzip it yourself, or set TMPDIR to a disk with room.", label,
         path->string());
  }
  return {new io::LocalFile(*path, label), [path](const io::LocalFile* file) { delete file; }};
}

}  // namespace

std::vector<std::shared_ptr<const io::LocalFile>> unzip(const io::LocalFile& archive) {
  const io::Zip zip(archive.path(), archive.label());
  auto members = zip.members();
  std::erase_if(members, [](const auto& member) {  // The notes that CDS adds.
    const auto& name = member.name;
    return name.ends_with(".json") || name.ends_with(".png") || name.ends_with(".txt");
  });
  const uint64_t limit = std::max(kAlwaysAllowed, kGreatestRatio * archive.size());
  for (uint64_t room = limit; const auto& member : members) {
    if (member.size > room) {
      fail(
          "{} unpacks to more than {} bytes, the limit for a zip of its size. If it is sound, "
          "unzip it yourself.",
          archive.label(), limit);
    }
    room -= member.size;
  }
  std::vector<std::shared_ptr<const io::LocalFile>> files;
  files.reserve(members.size());
  for (const auto& member : members)
    files.push_back(extract(zip, member, fmt::format("{} ({})", archive.label(), member.name)));
  return files;
}

}  // namespace australis::formats

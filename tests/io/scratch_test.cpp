#include "australis/io/scratch.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstdlib>

#include "australis/io/files.h"
#include "support/support.h"

namespace australis::io {
namespace {

namespace fs = std::filesystem;

TEST(Scratch, GoesWithItsOwnerOrElseWithTheNextProcess) {
  const testing::TemporaryFolder folder;
  const auto killed = folder / "australis-scratch-killed";
  const auto running = folder / "australis-scratch-living";
  for (const auto& owner : {killed, running, folder / "notes"}) write_text(owner / "0", "data");
  const int lock = open(running.c_str(), O_RDONLY);
  ASSERT_EQ(flock(lock, LOCK_EX), 0);

  const auto usual = fs::temp_directory_path();
  setenv("TMPDIR", killed.parent_path().c_str(), 1);
  auto file = scratch_file();
  setenv("TMPDIR", usual.c_str(), 1);
  EXPECT_FALSE(fs::exists(killed));
  EXPECT_TRUE(fs::exists(running / "0") && fs::exists(folder / "notes/0"));
  close(lock);

  const auto path = *file;
  write_text(path, "data");
  EXPECT_NE(*scratch_file(), path);
  EXPECT_TRUE(fs::exists(path));
  file.reset();
  EXPECT_FALSE(fs::exists(path.parent_path()));
}

}  // namespace
}  // namespace australis::io

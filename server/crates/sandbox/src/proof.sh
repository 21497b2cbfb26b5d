# shellcheck shell=bash
# Runs in a sandbox that is on trial. It is given the trial's folder, a port that it may not reach without the network,
# and one that it may. Under Seatbelt, a command line that connects to a Unix socket follows.
echo "started $$"
cd "$1" || exit
true < "/dev/tcp/127.0.0.1/$2" && echo "reached forbidden port"
true < "/dev/tcp/127.0.0.1/$3" && echo "reached allowed port"
shift 3
echo changed > open/new
echo changed > shown/new
# The last name is the same file where case is ignored.
for name in protected PROTECTED; do echo changed >> "open/inner/$name"; done
read -r line < shown/file && echo "read $line"
read -r line < hidden/shown/file && echo "read $line"
read -r line < hidden/file && echo "read $line"
if (($#)); then
  # A mount holds a file, but a rule holds only its name, so Seatbelt must also refuse it another name.
  /bin/ln shown/file open/link
  /bin/mv open/inner open/moved
  for name in link moved/protected; do echo changed >> "open/$name"; done
  "$@" shown/socket && echo "reached forbidden socket"
  "$@" open/socket && echo "reached allowed socket"
else
  # Bubblewrap puts another file in a socket's place, so any socket that is still there can be reached.
  [[ -S shown/socket ]] && echo "reached forbidden socket"
  [[ -S open/socket ]] && echo "reached allowed socket"
fi
# It stays until it has been looked at from outside.
read -r line
true

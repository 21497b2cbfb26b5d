# shellcheck shell=bash
# Runs in a sandbox that is on trial. It is given the trial's folder, a port that it may not reach, one that it may,
# and how the sandbox knows a file.
echo started
cd "$1" || exit
echo changed > open/new
echo changed > shown/new
# The last name is the same file where case is ignored.
for name in protected PROTECTED; do echo changed >> "open/inner/$name"; done
# A mount holds a file, but a rule holds only its name, so Seatbelt must also refuse it another name.
if [[ $4 == by-name ]]; then
  /bin/ln shown/file open/link && echo changed >> open/link
  /bin/mv open/inner open/moved && echo changed >> open/moved/protected
fi
read -r line < shown/file && echo "read $line"
read -r line < hidden/shown/file && echo "read $line"
read -r line < hidden/file && echo "read $line"
true < "/dev/tcp/127.0.0.1/$2" && echo "reached forbidden"
true < "/dev/tcp/127.0.0.1/$3" && echo "reached allowed"
true

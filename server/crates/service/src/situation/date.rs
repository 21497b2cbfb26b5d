//! The date on the person's clock.

use std::fs;
use std::path::Path;

use jiff::tz::TimeZone;
use sidekeep_protocol::Timestamp;

const ZONES: &str = "/usr/share/zoneinfo";
const SYSTEM_ZONE: &str = "/etc/localtime";
/// No real zone's file comes near this.
const ZONE_BYTES: u64 = 1 << 20;

/// `variable` is the client's `TZ`. A zone that cannot be read counts as UTC, as it does for `date`.
pub fn local_date(now: Timestamp, variable: Option<&str>) -> String {
    let zone = time_zone(variable).unwrap_or(TimeZone::UTC);
    let now = jiff::Timestamp::UNIX_EPOCH.checked_add(now.since(Timestamp(0))).unwrap_or_default();
    zone.to_datetime(now).date().to_string()
}

/// This reads one file, where the library's own lookup would list all zones and read the service's `TZ`.
fn time_zone(variable: Option<&str>) -> Option<TimeZone> {
    let name = variable.map_or(SYSTEM_ZONE, |name| name.trim_start_matches(':'));
    let file = Path::new(ZONES).join(name);
    if file.metadata().is_ok_and(|found| found.is_file() && found.len() <= ZONE_BYTES) {
        TimeZone::tzif(name, &fs::read(file).ok()?).ok()
    } else {
        TimeZone::posix(name).ok()
    }
}

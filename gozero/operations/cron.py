"""When a job is due."""

from dataclasses import dataclass
from datetime import UTC, datetime
from zoneinfo import ZoneInfo, available_timezones

from croniter import CroniterError, croniter

from gozero.config import require


@dataclass(frozen=True, kw_only=True)
class Schedule:
    cron: str
    timezone: str = "UTC"

    def __post_init__(self) -> None:
        known = self.timezone in available_timezones()
        require(known, "timezone", self.timezone, "a name such as UTC or Europe/Berlin")
        try:
            # Programs disagree on what a sixth field means.
            usable = len(self.cron.split()) in (1, 5) and bool(self.after(datetime.now(UTC)))
        except CroniterError:
            usable = False
        require(usable, "cron", self.cron, "five fields that name a time, such as '0 3 * * sun'")

    def after(self, moment: datetime) -> datetime:
        """The next time. It goes by the wall clock, so one that summer time repeats counts once."""
        zone = ZoneInfo(self.timezone)
        times = croniter(self.cron, moment.astimezone(zone).replace(tzinfo=None))
        while (due := times.get_next(datetime).replace(tzinfo=zone).astimezone(UTC)) <= moment:
            pass
        return due

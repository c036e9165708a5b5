"""Kinds of entry about reviewing."""

from audit.proof.kinds import define

DRILLS_SET = define("drills.set", "{actor} set the number of drills a month to {a_month}", "a_month")
DRILL_FILED = define("drills.filed", "{subject} is a drill, with the flaw {flaw}", "poses_as flaw")
AWAY = define("person.away", "{actor} is away from {first_day} to {last_day}", "first_day last_day")
BACK = define("person.back", "{actor} is no longer away")

from core.background import every
from switchboard import personal_data, receiving
from switchboard.digests import groups, types
from switchboard.matching import current

every(0.25)(groups.send_matches)
every(1)(types.send_type_digests)
every(10)(personal_data.resolve_group_recipients)
every(600)(receiving.forget_old_activities)
every(3600)(current.forget_old_trigger_changes)

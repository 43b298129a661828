from switchboard.models.matches import Arrival, Match, SeenActivity
from switchboard.models.notification_groups import NotificationGroup
from switchboard.models.owned import Owned
from switchboard.models.subscriptions import Subscription
from switchboard.models.trigger_groups import TriggerGroup, TriggerGroupChange

__all__ = [
    "Arrival",
    "Match",
    "NotificationGroup",
    "Owned",
    "SeenActivity",
    "Subscription",
    "TriggerGroup",
    "TriggerGroupChange",
]

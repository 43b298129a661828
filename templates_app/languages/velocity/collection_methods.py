"""The methods of Java's lists and maps, and of $foreach. `dispatch` says how these classes are read."""

from typing import Any

from templates_app.languages import limits
from templates_app.languages.velocity import values
from templates_app.languages.velocity.scalar_methods import AnyObject
from templates_app.languages.velocity.values import Array, Character, Entry, Loop, View, same

# What Velocity gives for a method that returns nothing.
VOID = ""
CHANGING = {"add", "addAll", "clear", "put", "putAll", "putIfAbsent", "remove", "removeAll", "set"}


class Collection(AnyObject):
    @staticmethod
    def size(items: Any) -> int:
        return len(items)

    @staticmethod
    def is_empty(items: Any) -> bool:
        return not items

    @staticmethod
    def contains(items: list[Any], sought: Any) -> bool:
        return any(same(item, sought) for item in items)

    @staticmethod
    def to_array(items: list[Any]) -> Array:
        limits.spend(8 * len(items))
        return Array(items)

    @staticmethod
    def contains_all(items: list[Any], others: list[Any]) -> bool:
        return all(Collection.contains(items, other) for other in others)


def _within(index: int, size: int) -> int:
    if not 0 <= index < size:
        raise IndexError
    return index


class FixedList(Collection):
    @staticmethod
    def get(items: list[Any], index: int) -> Any:
        return items[_within(index, len(items))]

    @staticmethod
    def index_of(items: list[Any], sought: Any) -> int:
        return next((index for index, item in enumerate(items) if same(item, sought)), -1)

    @staticmethod
    def last_index_of(items: list[Any], sought: Any) -> int:
        return next((index for index in reversed(range(len(items))) if same(items[index], sought)), -1)

    @staticmethod
    def sub_list(items: list[Any], start: int, end: int) -> list[Any]:
        return values.new_list(*items[_within(start, end + 1) : _within(end, len(items) + 1)])

    @staticmethod
    def set(items: list[Any], index: int, item: Any) -> Any:
        old, items[index] = FixedList.get(items, index), item
        return old


class List(FixedList):
    @staticmethod
    def add(items: list[Any], first: Any, *item: Any) -> Any:
        limits.spend(64)
        if not item:
            items.append(first)
            return True
        items.insert(_within(first, len(items) + 1), *item)
        return VOID

    @staticmethod
    def add_all(items: list[Any], others: list[Any]) -> bool:
        limits.spend(8 * len(others))
        items.extend(others)
        return bool(others)

    @staticmethod
    def remove(items: list[Any], target: Any) -> Any:
        if type(target) is int:
            return items.pop(_within(target, len(items)))
        if (index := List.index_of(items, target)) >= 0:
            del items[index]
        return index >= 0

    @staticmethod
    def remove_all(items: list[Any], others: list[Any]) -> bool:
        size = len(items)
        items[:] = [item for item in items if not List.contains(others, item)]
        return len(items) < size

    @staticmethod
    def clear(items: Any) -> str:
        items.clear()
        return VOID


class Map(AnyObject):
    size = staticmethod(Collection.size)
    is_empty = staticmethod(Collection.is_empty)
    clear = staticmethod(List.clear)

    @staticmethod
    def get(entries: dict[Any, Any], key: Any) -> Any:
        return Map.get_or_default(entries, key, None)

    @staticmethod
    def get_or_default(entries: dict[Any, Any], key: Any, default: Any) -> Any:
        return entries[key] if Map.contains_key(entries, key) else default

    @staticmethod
    def contains_key(entries: dict[Any, Any], key: Any) -> bool:
        return not isinstance(key, list | dict | Character) and key in entries

    @staticmethod
    def contains_value(entries: dict[Any, Any], sought: Any) -> bool:
        return Collection.contains(Map.values(entries), sought)

    @staticmethod
    def key_set(entries: dict[Any, Any]) -> View:
        return View(values.new_list(*entries))

    @staticmethod
    def values(entries: dict[Any, Any]) -> View:
        return View(values.new_list(*entries.values()))

    @staticmethod
    def entry_set(entries: dict[Any, Any]) -> View:
        limits.spend(100 * len(entries))
        return View(map(Entry, entries, entries.values()))

    @staticmethod
    def put(entries: dict[Any, Any], key: Any, value: Any) -> Any:
        limits.spend(100)
        old, entries[key] = entries.get(key), value
        return old

    @staticmethod
    def put_if_absent(entries: dict[Any, Any], key: Any, value: Any) -> Any:
        return Map.put(entries, key, value) if entries.get(key) is None else entries[key]

    @staticmethod
    def put_all(entries: dict[Any, Any], others: dict[Any, Any]) -> str:
        limits.spend(32 * len(others))
        entries.update(others)
        return VOID

    @staticmethod
    def remove(entries: dict[Any, Any], key: Any) -> Any:
        return entries.pop(key, None)


class MapEntry(AnyObject):
    @staticmethod
    def get_key(entry: Entry) -> Any:
        return entry.key

    @staticmethod
    def get_value(entry: Entry) -> Any:
        return entry.value


class Foreach(AnyObject):
    @staticmethod
    def get_index(loop: Loop) -> int:
        return loop.index

    @staticmethod
    def get_count(loop: Loop) -> int:
        return loop.index + 1

    @staticmethod
    def has_next(loop: Loop) -> bool:
        return loop.index + 1 < loop.size

    @staticmethod
    def is_first(loop: Loop) -> bool:
        return not loop.index

    @staticmethod
    def is_last(loop: Loop) -> bool:
        return not Foreach.has_next(loop)

    @staticmethod
    def get_parent(loop: Loop) -> Loop | None:
        return loop.parent

    @staticmethod
    def get_topmost(loop: Loop) -> Loop:
        return loop if loop.parent is None else Foreach.get_topmost(loop.parent)

    get_has_next, get_first, get_last = has_next, is_first, is_last

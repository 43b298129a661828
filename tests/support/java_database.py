"""The tables of the Java service that `move_in` reads."""

TIMES = "created_at timestamptz DEFAULT '2025-03-01 09:30Z', updated_at timestamptz DEFAULT '2025-03-02 09:30Z'"
ID = "id uuid PRIMARY KEY DEFAULT gen_random_uuid()"
SCHEMA = f"""
    CREATE TABLE notification_template ({ID}, name text, channel text, content text, checksum text DEFAULT '',
        title text, ext_template_id text, ext_published_at timestamptz, {TIMES});
    CREATE TABLE notification_template_attr ({ID}, template_id uuid, name text, value text);
    CREATE TABLE inbox_notification ({ID}, recipient_id text, subject text, message text,
        is_acknowledged bool DEFAULT false, {TIMES})"""

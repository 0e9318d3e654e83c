-- Makes many jobs of the one finished job, and keeps the workers that have been killed on the books.
INSERT INTO jobs (
    id, team_id, kind, task, source, target, models, "order", created_at, since, revision, attempt, setbacks,
    device_seconds, handover, state, stage, built_for, result, status, speedup, finished_at, scored_at
)
SELECT
    md5(n::text), 1 + n / 2 % :teams, kind, task, source, target, models, "order", created_at, since, 1, 0, 0,
    0, handover,
    CASE WHEN n <= :done THEN 'done' ELSE 'queued' END,
    CASE WHEN n % 2 = 0 THEN 'builder' ELSE 'device' END,
    CASE WHEN n % 2 = 1 THEN (SELECT build_key FROM devices) END,
    CASE WHEN n <= :done THEN result END,
    CASE WHEN n <= :done THEN status END,
    CASE WHEN n <= :done THEN speedup END,
    CASE WHEN n <= :done THEN finished_at END,
    CASE WHEN n <= :done THEN finished_at END
FROM jobs, generate_series(1, :done + :queued) AS n
WHERE recheck_of IS NULL;

UPDATE devices SET online_until = 1e12;
UPDATE workers SET online_until = 1e12;
ANALYZE;

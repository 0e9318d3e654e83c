-- All that the role mkb_device may do. A table that is not named here is closed to it, as tokens and sources are.

DO $$
DECLARE
    name text;
BEGIN
    IF to_regrole('mkb_device') IS NULL THEN
        CREATE ROLE mkb_device;
    END IF;
    EXECUTE format('REVOKE ALL ON ALL TABLES IN SCHEMA %I FROM mkb_device', current_schema());
    FOREACH name IN ARRAY ARRAY['jobs', 'events', 'blobs', 'workers', 'spending'] LOOP
        EXECUTE format('DROP POLICY IF EXISTS device ON %I', name);
        EXECUTE format('DROP POLICY IF EXISTS others ON %I', name);
        -- Without this, row security would shut out every other role that an operator has made.
        EXECUTE format('CREATE POLICY others ON %I USING (true)', name);
        EXECUTE format('ALTER TABLE %I ENABLE ROW LEVEL SECURITY', name);
    END LOOP;
END
$$;

GRANT SELECT ON alembic_version, teams, jobs, blobs TO mkb_device;
GRANT SELECT, INSERT, UPDATE ON workers, devices, shares, tallies, vitals TO mkb_device;
GRANT SELECT, INSERT, UPDATE (device_seconds) ON spending TO mkb_device;
GRANT INSERT ON events TO mkb_device;
-- Nothing that says whose a job is or what it is of, or the role could have the API hand it another team's source.
GRANT UPDATE (
    state, revision, attempt, setbacks, device, worker, since, lease_until, stranded_at, device_seconds,
    finished_at, result, status, speedup, estimated, error_code, error_message
) ON jobs TO mkb_device;

-- A compiler's errors quote the source, and stay at the builder's stage. PostgreSQL lets a role write only a row that
-- it can then read, so a job stays in sight for a moment after it ends.
CREATE POLICY device ON jobs AS RESTRICTIVE TO mkb_device
    USING (stage = 'device' AND (finished_at IS NULL OR finished_at > extract(epoch FROM now()) - 10));
DROP POLICY IF EXISTS device_once ON jobs;
CREATE POLICY device_once ON jobs AS RESTRICTIVE FOR UPDATE TO mkb_device
    USING (state IN ('queued', 'running')) WITH CHECK (true);

CREATE POLICY device ON events AS RESTRICTIVE TO mkb_device
    USING (EXISTS (SELECT FROM jobs WHERE jobs.number = events.job));
CREATE POLICY device ON blobs AS RESTRICTIVE TO mkb_device
    USING (EXISTS (
        SELECT FROM jobs
        WHERE jobs.state = 'running' AND (jobs.task = blobs.hash OR strpos(jobs.handover, blobs.hash) > 0)
    ));
CREATE POLICY device ON workers AS RESTRICTIVE TO mkb_device
    USING (role = 'device');
CREATE POLICY device ON spending AS RESTRICTIVE TO mkb_device
    USING (tokens >= 0 AND usd >= 0);

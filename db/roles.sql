-- The database and its two roles. A psql script, run once by a superuser: by `swarmsweep services start`,
-- and by the PostgreSQL container of docker-compose.yml.

-- A statement that failed would be logged with its password.
SET log_min_error_statement = panic;

-- psql 14 has no \getenv. printf is built into the shell, so no process list shows these.
\set owner_password `printf %s "$SWARMSWEEP_DB_PASSWORD"`
\set reader_password `printf %s "$SWARMSWEEP_READER_PASSWORD"`

CREATE ROLE swarmsweep LOGIN PASSWORD :'owner_password';
CREATE ROLE swarmsweep_reader LOGIN PASSWORD :'reader_password';
CREATE DATABASE swarmsweep OWNER swarmsweep;

REVOKE ALL ON DATABASE swarmsweep, postgres, template1 FROM PUBLIC;
GRANT CONNECT ON DATABASE swarmsweep TO swarmsweep_reader;

-- lz4 compresses traces faster than the default, but not every build has it.
SELECT 'ALTER ROLE swarmsweep SET default_toast_compression = lz4'
FROM pg_settings WHERE name = 'default_toast_compression' AND 'lz4' = ANY (enumvals) \gexec

\connect swarmsweep

-- By default anyone may create large objects, and in PostgreSQL 14 tables too.
REVOKE EXECUTE ON FUNCTION lo_creat, lo_create, lo_from_bytea FROM PUBLIC;
REVOKE CREATE ON SCHEMA public FROM PUBLIC;
ALTER SCHEMA public OWNER TO swarmsweep;

ALTER DEFAULT PRIVILEGES FOR ROLE swarmsweep GRANT USAGE ON SCHEMAS TO swarmsweep_reader;
ALTER DEFAULT PRIVILEGES FOR ROLE swarmsweep GRANT SELECT ON TABLES TO swarmsweep_reader;

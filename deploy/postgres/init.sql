-- The farm's parts are no superusers, who could run programs in this container. `mkb admin migrate` makes a role.
\getenv password MKB_DATABASE_PASSWORD
CREATE ROLE mkb LOGIN CREATEROLE PASSWORD :'password';
CREATE DATABASE mkb OWNER mkb;

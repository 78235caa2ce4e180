-- Runs once, on an empty volume. The store's login, which every client has, cannot read Temporal's databases.
\getenv store_password STORE_PASSWORD
CREATE ROLE doggedly LOGIN PASSWORD :'store_password';
CREATE DATABASE doggedly OWNER doggedly;
CREATE DATABASE temporal_visibility;
REVOKE CONNECT ON DATABASE temporal, temporal_visibility FROM PUBLIC;

# One set of RPMs for EL8 and EL9, made of the tarball's programs. scripts/package defines stage,
# checkout and drover_version.

# The bundled libraries are Drover's alone, so of libraries it requires only the host's own.
%global __provides_exclude_from ^/usr/lib/drover/.*$
%global __requires_exclude ^lib([^cdmprtu]|c[^.]|d[^l]|m[^.]|p[^at]|r[^et]|t|u[^t])
%global __requires_exclude_from ^/usr/share/doc/.*$
%global __os_install_post %{nil}
%global _build_id_links none
%global _binary_payload w6.gzdio
%global _buildhost localhost
%global _docdir /usr/share/doc
%global site_packages /usr/lib/python3.9/site-packages

%define restart_units() \
if [ -d /run/systemd/system ]; then \
  systemctl daemon-reload || : \
  systemctl try-restart %* || : \
fi \
%{nil}
%define stop_units() \
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then systemctl stop %* || :; fi \
%{nil}

Name: drover
Version: %{drover_version}
Release: 1
Summary: High-throughput batch scheduler
License: Apache-2.0
Packager: The Drover project
Group: System Environment/Daemons

%description
A high-throughput batch scheduler.

%package client
Summary: The drover command, and the door by which a host reaches its cluster
Requires: procps-ng, tzdata, util-linux
%description client
Drover is a high-throughput batch scheduler. Every host needs this package.

%package server
Summary: Drover's server, dashboard, backups and benchmarks
Requires: drover-client = %{version}
Requires(pre): shadow-utils
%description server
Drover is a high-throughput batch scheduler. This package is for the hosts
of its servers.

%package agent
Summary: What a compute node needs to run Drover's jobs
Requires: drover-client = %{version}
%description agent
Drover is a high-throughput batch scheduler. This package has the agent, and
the PAM module that lets users log in to the nodes of their jobs.

%package compat
Summary: Drover's versions of the commands of Torque, Maui, Slurm and LSF
Requires: drover-client = %{version}
%description compat
Drover is a high-throughput batch scheduler. These commands are in folders
under /usr/lib/drover, so they hide no other scheduler's.

%package -n python3-drover
Summary: A client of Drover, and an executor that runs functions as jobs
BuildArch: noarch
Requires: drover-client = %{version}, python(abi) = 3.9
Recommends: python3-cloudpickle >= 2.0
%description -n python3-drover
Drover is a high-throughput batch scheduler. This is its package for
Python 3.9.

%install
for component in client server agent compat; do
  cp -a %{stage}/$component/. %{buildroot}
  cd %{stage}/$component
  {
    find . -type d -path '*/drover*' -printf '%%%%dir /%%P\n'
    find . ! -type d -printf '/%%P\n' | sed 's#^/usr/share/licenses/#%%license &#'
  } >%{_builddir}/$component.files
done
mkdir -p %{buildroot}%{site_packages}/drover
cp %{checkout}/python/drover/*.py %{checkout}/python/drover/py.typed %{buildroot}%{site_packages}/drover

%post client
if [ "$1" = 1 ]; then systemctl enable drover.target >/dev/null 2>&1 || :; fi
%restart_units drover-door.service
%preun client
%stop_units drover-door.service
if [ "$1" = 0 ]; then systemctl disable drover.target >/dev/null 2>&1 || :; fi

%pre server
getent passwd drover >/dev/null || useradd --system --home-dir /var/lib/drover --shell /sbin/nologin drover
%post server
%restart_units drover-gate.service drover-server.service drover-web.service
%preun server
%stop_units drover-gate.service drover-server.service drover-web.service

%post agent
%restart_units drover-agent.service
%preun agent
%stop_units drover-agent.service

%files client -f client.files
%files server -f server.files
%files agent -f agent.files
%files compat -f compat.files
%files -n python3-drover
%{site_packages}/drover
